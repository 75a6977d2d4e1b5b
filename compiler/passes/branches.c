#include "compiler/passes/branches.h"

#include "compiler/graph/build.h"

static const Graph *known_branch(const Node *node) {
    const Edge *condition = node_is(node, "If") ? node_operand(node, 0) : NULL;
    if (!condition || !condition->data || condition->type != ELEMENT_BOOL)
        return NULL;
    bool holds = element_read(ELEMENT_BOOL, condition->data, 0).integer;
    const Attribute *branch = node_attribute(node, holds ? "then_branch" : "else_branch");
    return branch && branch->kind == ATTRIBUTE_GRAPH ? branch->graph : NULL;
}

static void inline_branch(Graph *graph, const Node *node, const Graph *branch) {
    size_t first_new = graph->nodes.count;
    Edge **twins = NEW_ARRAY(graph->arena, Edge *, branch->edges.count);
    for (size_t i = 0; i < branch->inputs.count; i++)
        twins[branch->inputs.items[i]->id] = node->operands.items[branch->first_capture + i];
    graph_append(graph, branch, twins);
    graph_place_like(graph, first_new, node);
    for (size_t i = 0; i < node->results.count; i++)
        if (node->results.items[i])
            graph_replace_uses(graph, node->results.items[i],
                               twins[branch->outputs.items[i].edge->id]);
}

bool inline_known_branches(Graph *graph) {
    bool found = false;
    for (size_t i = 0, count = graph->nodes.count; i < count; i++) {
        const Node *node = graph->nodes.items[i];
        const Graph *branch = known_branch(node);
        if (branch)
            inline_branch(graph, node, branch);
        found = found || branch;
    }
    return found;
}
