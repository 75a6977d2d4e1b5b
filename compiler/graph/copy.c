#include "compiler/graph/build.h"

static Edge *twin(Edge *const *twins, const Edge *edge) {
    return edge ? twins[edge->id] : NULL;
}

void graph_append(Graph *graph, const Graph *other, Edge **twins) {
    LIST_EACH (item, &other->edges) {
        if (twins[(*item)->id])
            continue;
        Edge *edge = twins[(*item)->id] = graph_add_edge(graph, NULL);
        size_t id = edge->id;
        *edge = **item;
        edge->id = id;
        edge->producer = NULL;
        edge->users.items = NULL;
        edge->users.count = edge->users.capacity = 0;
    }
    LIST_EACH (item, &other->nodes) {
        const Node *original = *item;
        Node *node = graph_add_node(graph, original->name, original->layer, original->opset);
        node->capture_count = original->capture_count;
        LIST_EACH (operand, &original->operands)
            node_add_operand(graph, node, twin(twins, *operand));
        LIST_EACH (result, &original->results)
            node_add_result(graph, node, twin(twins, *result));
        LIST_EACH (attribute, &original->attributes)
            LIST_PUSH(graph->arena, &node->attributes, *attribute);
    }
}

Graph *graph_copy(const Graph *graph) {
    Graph *copy = graph_new(graph->arena, graph->format);
    copy->metadata = graph->metadata;
    copy->first_capture = graph->first_capture;
    copy->capture_count = graph->capture_count;
    Edge **twins = NEW_ARRAY(graph->arena, Edge *, graph->edges.count);
    graph_append(copy, graph, twins);
    LIST_EACH (input, &graph->inputs)
        LIST_PUSH(copy->arena, &copy->inputs, twin(twins, *input));
    LIST_EACH (output, &graph->outputs) {
        graph_add_output(copy, output->name, twin(twins, output->edge));
        copy->outputs.items[copy->outputs.count - 1].feeds = twin(twins, output->feeds);
    }
    return copy;
}
