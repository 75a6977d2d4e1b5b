#include "compiler/graph/build.h"

Graph *graph_new(Arena *arena, const char *format) {
    Graph *graph = NEW(arena, Graph);
    graph->arena = arena;
    graph->format = format;
    return graph;
}

Edge *graph_add_edge(Graph *graph, const char *name) {
    Edge *edge = NEW(graph->arena, Edge);
    *edge = (Edge){.name = name, .id = graph->edges.count, .rank = -1};
    LIST_PUSH(graph->arena, &graph->edges, edge);
    return edge;
}

static Edge *add_typed_edge(Graph *graph, const char *name, ElementType type, int rank,
                            const int64_t *shape) {
    Edge *edge = graph_add_edge(graph, name);
    edge->type = type;
    edge->rank = rank;
    for (int axis = 0; axis < rank; axis++)
        edge->shape[axis] = shape[axis];
    return edge;
}

Edge *graph_add_input(Graph *graph, const char *name, ElementType type, int rank,
                      const int64_t *shape) {
    Edge *edge = add_typed_edge(graph, name, type, rank, shape);
    LIST_PUSH(graph->arena, &graph->inputs, edge);
    return edge;
}

Edge *graph_add_constant(Graph *graph, const char *name, ElementType type, int rank,
                         const int64_t *shape, const void *data) {
    Edge *edge = add_typed_edge(graph, name, type, rank, shape);
    edge->data = data ? data : "";
    edge->is_constant = true;
    return edge;
}

void graph_add_output(Graph *graph, const char *name, Edge *edge) {
    GraphOutput output = {.name = name, .edge = edge};
    LIST_PUSH(graph->arena, &graph->outputs, output);
    edge->is_output = true;
}

void graph_add_state(Graph *graph, Edge *input, Edge *output) {
    input->is_hidden = true;
    graph_add_output(graph, input->name, output);
    graph->outputs.items[graph->outputs.count - 1].feeds = input;
}

Node *graph_add_node(Graph *graph, const char *name, const char *layer, int opset) {
    Node *node = NEW(graph->arena, Node);
    *node = (Node){.name = name, .layer = layer, .opset = opset, .id = graph->nodes.count};
    LIST_PUSH(graph->arena, &graph->nodes, node);
    return node;
}

void node_add_operand(Graph *graph, Node *node, Edge *edge) {
    LIST_PUSH(graph->arena, &node->operands, edge);
    if (edge)
        LIST_PUSH(graph->arena, &edge->users, node);
}

void node_add_result(Graph *graph, Node *node, Edge *edge) {
    LIST_PUSH(graph->arena, &node->results, edge);
    if (edge)
        edge->producer = node;
}

void graph_place_like(Graph *graph, size_t first, const Node *node) {
    for (size_t i = first; i < graph->nodes.count; i++) {
        graph->nodes.items[i]->device = node->device;
        graph->nodes.items[i]->is_placed = node->is_placed;
        graph->nodes.items[i]->reason = node->reason;
    }
}

void graph_replace_uses(Graph *graph, Edge *old, Edge *replacement) {
    if (old == replacement)
        return;
    LIST_EACH (user, &old->users) {
        LIST_PUSH(graph->arena, &replacement->users, *user);
        LIST_EACH (operand, &(*user)->operands)
            if (*operand == old)
                *operand = replacement;
    }
    old->users.count = 0;
    if (!old->is_output)
        return;
    LIST_EACH (output, &graph->outputs)
        if (output->edge == old)
            output->edge = replacement;
    old->is_output = false;
    replacement->is_output = true;
}

Edge *build_call(const Builder *builder, const char *layer, Edge *const *operands, size_t count) {
    Graph *graph = builder->graph;
    Node *node = graph_add_node(graph, builder->name, layer, BUILDER_OPSET);
    while (count && !operands[count - 1])
        count--;
    for (size_t i = 0; i < count; i++)
        node_add_operand(graph, node, operands[i]);
    Edge *result = graph_add_edge(graph, builder->name);
    node_add_result(graph, node, result);
    return result;
}

Edge *build_transpose(const Builder *builder, Edge *x, const int64_t *permutation, size_t rank) {
    return with_integers(builder, CALL(builder, "Transpose", x), "perm", permutation, rank);
}

Edge *build_integers(const Builder *builder, const int64_t *values, size_t count) {
    void *data = NEW_ARRAY(builder->graph->arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        element_write(ELEMENT_INT64, data, i, (Number){.integer = values[i]});
    int64_t size = (int64_t)count;
    return graph_add_constant(builder->graph, builder->name, ELEMENT_INT64, 1, &size, data);
}

Edge *build_scalar(const Builder *builder, ElementType type, double value) {
    void *data = NEW(builder->graph->arena, Number);
    bool is_real = element_is_float(type);
    element_write(type, data, 0,
                  is_real ? (Number){.real = value} : (Number){.integer = (int64_t)value});
    return graph_add_constant(builder->graph, builder->name, type, 0, NULL, data);
}

Edge *with_attribute(const Builder *builder, Edge *result, Attribute attribute) {
    LIST_PUSH(builder->graph->arena, &result->producer->attributes, attribute);
    return result;
}

Edge *with_integer(const Builder *builder, Edge *result, const char *name, int64_t value) {
    Attribute attribute = {.name = name, .kind = ATTRIBUTE_INTEGER, .count = 1};
    attribute.integers = arena_copy(builder->graph->arena, &value, sizeof value);
    return with_attribute(builder, result, attribute);
}

Edge *with_integers(const Builder *builder, Edge *result, const char *name, const int64_t *values,
                    size_t count) {
    Attribute attribute = {.name = name, .kind = ATTRIBUTE_INTEGER, .is_list = true};
    attribute.count = count;
    attribute.integers = arena_copy(builder->graph->arena, values, count * sizeof *values);
    return with_attribute(builder, result, attribute);
}

Edge *with_real(const Builder *builder, Edge *result, const char *name, double value) {
    Attribute attribute = {.name = name, .kind = ATTRIBUTE_REAL, .count = 1};
    attribute.reals = arena_copy(builder->graph->arena, &value, sizeof value);
    return with_attribute(builder, result, attribute);
}

Edge *with_string(const Builder *builder, Edge *result, const char *name, const char *value) {
    Attribute attribute = {.name = name, .kind = ATTRIBUTE_STRING, .count = 1};
    attribute.strings = arena_copy(builder->graph->arena, (const void *)&value, sizeof value);
    return with_attribute(builder, result, attribute);
}
