#include "compiler/export/upgrade.h"

#include "compiler/export/operators.h"
#include "compiler/passes/patterns/edit.h"
#include "compiler/passes/patterns/facts.h"
#include "opto/ir/fold.h"

#include <string.h>

const char *layer_in_file(const Node *node) {
    size_t length = strlen(OWN_LAYER);
    bool is_marked = !strncmp(node->layer, OWN_LAYER, length) && node->layer[length] != ':';
    return node->layer + (is_marked ? length : 0);
}

int latest_opset(const Graph *graph) {
    int latest = BUILDER_OPSET;
    LIST_EACH (node, &graph->nodes) {
        int own = strstr((*node)->layer, "::") ? 0 : (*node)->opset;
        LIST_EACH (attribute, &(*node)->attributes)
            if (attribute->kind == ATTRIBUTE_GRAPH && latest_opset(attribute->graph) > own)
                own = latest_opset(attribute->graph);
        latest = own > latest ? own : latest;
    }
    return latest;
}

static void drop_attribute(Node *node, const char *name) {
    size_t kept = 0;
    LIST_EACH (attribute, &node->attributes)
        if (strcmp(attribute->name, name))
            node->attributes.items[kept++] = *attribute;
    node->attributes.count = kept;
}

static void set_operand(Graph *graph, Node *node, size_t position, Edge *edge) {
    while (node->operands.count <= position)
        node_add_operand(graph, node, NULL);
    node->operands.items[position] = edge;
}

// An attribute that became an operand.
typedef struct Move {
    const char *layer; // or what it begins with
    const char *attribute;
    size_t position;
    ElementType type; // ELEMENT_NONE for that of the first operand
    int rank;
} Move;

static const Move MOVES[] = {
    {"Clip", "min", 1, ELEMENT_NONE, 0},         {"Clip", "max", 2, ELEMENT_NONE, 0},
    {"Cum", "axis", 1, ELEMENT_INT64, 0},        {"DFT", "axis", 2, ELEMENT_INT64, 0},
    {"Dropout", "ratio", 1, ELEMENT_FLOAT32, 0}, {"Expand", "shape", 1, ELEMENT_INT64, 1},
    {"Pad", "axes", 3, ELEMENT_INT64, 1},        {"Pad", "pads", 1, ELEMENT_INT64, 1},
    {"Pad", "value", 2, ELEMENT_NONE, 0},        {"Reduce", "axes", 1, ELEMENT_INT64, 1},
    {"Reshape", "shape", 1, ELEMENT_INT64, 1},   {"Resize", "scales", 2, ELEMENT_FLOAT32, 1},
    {"Resize", "sizes", 3, ELEMENT_INT64, 1},    {"Slice", "starts", 1, ELEMENT_INT64, 1},
    {"Slice", "ends", 2, ELEMENT_INT64, 1},      {"Slice", "axes", 3, ELEMENT_INT64, 1},
    {"Slice", "steps", 4, ELEMENT_INT64, 1},     {"Split", "split", 1, ELEMENT_INT64, 1},
    {"Squeeze", "axes", 1, ELEMENT_INT64, 1},    {"Tile", "repeats", 1, ELEMENT_INT64, 1},
    {"TopK", "k", 1, ELEMENT_INT64, 1},          {"Trilu", "k", 1, ELEMENT_INT64, 0},
    {"Unsqueeze", "axes", 1, ELEMENT_INT64, 1},  {"Upsample", "scales", 1, ELEMENT_FLOAT32, 1},
};

static void move_attribute(Graph *graph, Node *node, const Move *move) {
    const Attribute *attribute = node_attribute(node, move->attribute);
    if (!attribute || attribute->kind > ATTRIBUTE_REAL || !node_operand(node, 0)
        || strncmp(node->layer, move->layer, strlen(move->layer)))
        return;
    ElementType type = move->type ? move->type : node_operand(node, 0)->type;
    type = type ? type : ELEMENT_FLOAT32; // in a subgraph
    void *data = arena_alloc(graph->arena, attribute->count + 1, element_size(type));
    for (size_t i = 0; i < attribute->count; i++) {
        bool is_real = attribute->kind == ATTRIBUTE_REAL;
        Number number = is_real ? (Number){.real = attribute->reals[i]}
                                : (Number){.integer = attribute->integers[i]};
        element_write(type, data, i,
                      fold_cast(is_real ? ELEMENT_FLOAT64 : ELEMENT_INT64, type, number));
    }
    int64_t count = (int64_t)attribute->count;
    set_operand(graph, node, move->position,
                graph_add_constant(graph, node->name, type, move->rank, &count, data));
    drop_attribute(node, move->attribute);
}

// It took all the axes from `axis` on as one.
static void upgrade_softmax(const Builder *b, Node *node, Edge *y) {
    Edge *x = node_operand(node, 0);
    int64_t axis = node_integer(node, "axis", 1);
    drop_attribute(node, "axis");
    if (axis == -1 || (x->rank > 0 && axis == x->rank - 1))
        return;
    Edge *rows = CALL(b, node->layer, with_integer(b, CALL(b, "Flatten", x), "axis", axis));
    replace_result(y, CALL(b, "Reshape", rows, CALL(b, "Shape", x)));
}

static bool may_shrink(const Edge *scales) {
    bool may = !scales || !scales->data;
    for (int64_t i = 0; !may && i < edge_count(scales); i++)
        may = element_read(scales->type, scales->data, (size_t)i).real < 1;
    return may;
}

static Edge *as_of_old(const Builder *b, Edge *y, const char *rounding) {
    return with_string(b, with_string(b, y, "coordinate_transformation_mode", "asymmetric"),
                       "nearest_mode", rounding);
}

// It rounded up along the axes that it shrank.
static void upgrade_resize(const Builder *b, Node *node, Edge *y) {
    Edge *x = node_operand(node, 0), *scales = node_operand(node, 1);
    if (node_is(node, "Resize") && !strcmp(node_string(node, "mode", "nearest"), "nearest")
        && may_shrink(scales)) {
        Edge *one = build_scalar(b, ELEMENT_FLOAT32, 1);
        Edge *shrunk =
            as_of_old(b, CALL(b, "Resize", x, NULL, CALL(b, "Min", scales, one)), "ceil");
        set_operand(b->graph, node, 0, shrunk);
        scales = CALL(b, "Max", scales, one);
    }
    node->layer = "Resize";
    set_operand(b->graph, node, 2, scales);
    set_operand(b->graph, node, 1, NULL);
    as_of_old(b, y, "floor");
}

static int64_t along(const Node *node, const char *name, int axis) {
    const Attribute *list = node_integers(node, name);
    return list && (size_t)axis < list->count ? list->integers[axis] : 1;
}

// What a convolution adds to an axis of `size` for `auto_pad`, or -1 if that is not known.
static int64_t same_padding(const Node *node, int axis, int64_t size, int64_t span) {
    int64_t stride = along(node, "strides", axis);
    if (strncmp(node_string(node, "auto_pad", ""), "SAME", strlen("SAME")))
        return 0;
    if (stride > 1 && size <= 0)
        return -1;
    int64_t both = span - 1 - (stride > 1 ? (size - 1) % stride : 0);
    return both > 0 ? both : 0;
}

// ONNX Runtime refuses `auto_pad` with dilations, and ONNX has no ConvTransposeTo.
static void spell_out_pads(const Builder *b, Node *node, Edge *y) {
    const Edge *x = node_operand(node, 0), *w = node_operand(node, 1);
    bool is_transposed = node_is(node, "ConvTransposeTo");
    bool is_lower = !strcmp(node_string(node, "auto_pad", ""), "SAME_LOWER");
    int64_t pads[2 * MAX_RANK], extra[MAX_RANK];
    if (!x || !w || x->rank < 3 || w->rank != x->rank || y->rank != x->rank)
        return;
    int count = x->rank - 2;
    for (int i = 0; i < count; i++) {
        int64_t size = (is_transposed ? y : x)->shape[2 + i];
        int64_t span = (w->shape[2 + i] - 1) * along(node, "dilations", i) + 1;
        int64_t both = same_padding(node, i, size, span);
        if (both < 0 || w->shape[2 + i] <= 0
            || (is_transposed && (size <= 0 || x->shape[2 + i] <= 0)))
            return;
        pads[i] = (both + is_lower) / 2;
        int64_t after = is_transposed ? (x->shape[2 + i] - 1) * along(node, "strides", i) + span
                                            - pads[i] - size
                                      : both - pads[i];
        pads[count + i] = after > 0 ? after : 0;
        extra[i] = pads[count + i] - after;
    }
    drop_attribute(node, "auto_pad");
    drop_attribute(node, "pads");
    with_integers(b, y, "pads", pads, 2 * (size_t)count);
    if (is_transposed) {
        node->layer = "ConvTranspose";
        set_operand(b->graph, node, 2, node_operand(node, 3));
        node->operands.count = node_operand(node, 2) ? 3 : 2;
        with_integers(b, y, "output_padding", extra, (size_t)count);
    }
}

static void upgrade_meaning(const Builder *b, Node *node, Edge *y) {
    static const char *const softmaxes[] = {"Softmax", "LogSoftmax", "Hardmax"};
    static const char *const recurrent[] = {"GRU", "LSTM", "RNN"};
    const char *mode = node_string(node, "mode", "");
    if (node_is_one_of(node, softmaxes, COUNT_OF(softmaxes)) && node->opset < 13)
        upgrade_softmax(b, node, y);
    else if (node_is(node, "Upsample") || (node_is(node, "Resize") && node->opset < 11))
        upgrade_resize(b, node, y);
    else if (node_is(node, "ConvTransposeTo")
             || (node_is(node, "Conv") && !has_only(node, "dilations", 1)
                 && strcmp(node_string(node, "auto_pad", "NOTSET"), "NOTSET")))
        spell_out_pads(b, node, y);
    else if (node_is_one_of(node, recurrent, COUNT_OF(recurrent))
             && !node_attribute(node, "hidden_size") && node_operand(node, 2)
             && node_operand(node, 2)->rank == 3)
        with_integer(b, y, "hidden_size", node_operand(node, 2)->shape[2]);
    else if (node_is(node, "Scatter"))
        node->layer = "ScatterElements";
    else if (node_is(node, "Split") && !node_operand(node, 1)
             && !node_attribute(node, "num_outputs"))
        with_integer(b, y, "num_outputs", (int64_t)node->results.count);
    else if (node_is(node, "RoiAlign") && node->opset < 16)
        with_string(b, y, "coordinate_transformation_mode", "output_half_pixel");
    else if (node_is(node, "DFT") && node->opset < 20 && !node_operand(node, 2))
        set_operand(b->graph, node, 2, build_scalar(b, ELEMENT_INT64, 1));
    else if (node_is(node, "GridSample") && !strncmp(mode, "bi", 2)) {
        drop_attribute(node, "mode");
        with_string(b, y, "mode", mode + 2);
    }
}

// A networkx graph may give 2 for 2.0 or for [2], and a type by its name.
static void mend_kind(Graph *graph, const Node *node, Attribute *given) {
    Attribute wanted;
    if (!find_standard_attribute(node->layer, given->name, &wanted)
        || given->kind > ATTRIBUTE_STRING)
        return;
    given->is_list |= wanted.is_list;
    if (given->kind == ATTRIBUTE_INTEGER && wanted.kind == ATTRIBUTE_REAL) {
        double *reals = NEW_ARRAY(graph->arena, double, given->count + 1);
        for (size_t i = 0; i < given->count; i++)
            reals[i] = (double)given->integers[i];
        given->kind = ATTRIBUTE_REAL;
        given->reals = reals;
    } else if (given->kind == ATTRIBUTE_STRING && wanted.kind == ATTRIBUTE_INTEGER
               && !given->is_list && element_named(*given->strings)) {
        given->kind = ATTRIBUTE_INTEGER;
        given->integers =
            arena_copy(graph->arena, &(int64_t){element_named(*given->strings)}, sizeof(int64_t));
    }
}

// Only an ONNX file says which version its nodes need.
static int needed_opset(const Graph *graph, const Node *node) {
    static const struct {
        const char *layer;
        int since;
    } recent[] = {
        {"Attention", 23},
        {"RMSNormalization", 23},
        {"RotaryEmbedding", 23},
        {"Swish", 24},
        {"TensorScatter", 24},
        {"BitCast", 26},
        {"CumProd", 26},
        {"CausalConvWithState", 27},
        {"LinearAttention", 27},
        {"SwiGLU", 28},
        {"DequantizePacked", 29},
        {"Expm1", 29},
        {"GeGLU", 29},
        {"GroupedMatMul", 29},
        {"Log1p", 29},
        {"LogCumSumExp", 29},
        {"Pack", 29},
        {"Unpack", 29},
    };
    int least = strcmp(graph->format, "ONNX") ? 0 : node->opset;
    for (size_t i = 0; !least && i < COUNT_OF(recent); i++)
        least = node_is(node, recent[i].layer) ? recent[i].since : 0;
    return least > BUILDER_OPSET ? least : BUILDER_OPSET;
}

static bool has_lost_meaning(const Node *node) {
    return (node_attribute(node, "broadcast") && node_attribute(node, "axis"))
           || !node_integer(node, "spatial", 1) || (node_is(node, "PRelu") && node->opset < 7)
           || (node_is(node, "GroupNormalization") && node->opset < 21);
}

static void change_node(Graph *graph, Node *node) {
    static const char *const obsolete[] = {"broadcast", "consumed_inputs", "is_test", "spatial"};
    for (size_t i = 0; i < COUNT_OF(obsolete); i++)
        drop_attribute(node, obsolete[i]);
    for (size_t i = 0; i < COUNT_OF(MOVES); i++)
        move_attribute(graph, node, &MOVES[i]);
    LIST_EACH (attribute, &node->attributes)
        mend_kind(graph, node, attribute);
    size_t first_new = graph->nodes.count;
    if (result_of(node))
        upgrade_meaning(&(Builder){graph, node->name}, node, result_of(node));
    graph_place_like(graph, first_new, node);
    node->opset = needed_opset(graph, node);
}

static bool upgrade_node(Graph *graph, Node *node, Error *error) {
    if (strstr(node->layer, "::"))
        return true;
    if (has_lost_meaning(node))
        return error_set(error,
                         "node \"%s\" (%s) has a meaning that ONNX dropped after version %d\n"
                         "  export the model again with a later operator set",
                         node->name, node->layer, node->opset);
    change_node(graph, node);
    return is_standard(layer_in_file(node))
           || error_set(error, "node \"%s\" (%s) has no operator in ONNX's standard domain",
                        node->name, node->layer);
}

bool upgrade_graph(Graph *graph, Error *error) {
    LIST_EACH (output, &graph->outputs)
        if (output->labels || output_is_hidden(output))
            return error_set(error, "\"%s\" %s, which cannot be written as ONNX", output->name,
                             output->labels ? "is an output with labels" : "is a variable");
    for (size_t i = 0, count = graph->nodes.count; i < count; i++) {
        Node *node = graph->nodes.items[i];
        LIST_EACH (attribute, &node->attributes)
            if (attribute->kind == ATTRIBUTE_GRAPH && !upgrade_graph(attribute->graph, error))
                return false;
        if (!upgrade_node(graph, node, error))
            return false;
    }
    return graph_tidy(graph, error);
}

static bool has_subgraph(const Node *node) {
    LIST_EACH (attribute, &node->attributes)
        if (attribute->kind == ATTRIBUTE_GRAPH)
            return true;
    return false;
}

bool is_portable(const Node *node) {
    LIST_EACH (attribute, &node->attributes) {
        Attribute wanted;
        if (!find_standard_attribute(node->layer, attribute->name, &wanted)
            || wanted.kind != attribute->kind || wanted.is_list != attribute->is_list)
            return false;
    }
    return is_standard(node->layer) && node->opset >= BUILDER_OPSET && !has_subgraph(node)
           && !has_lost_meaning(node);
}

bool upgrade_where_possible(Graph *graph, Error *error) {
    static const char *const renamed[] = {"ConvTransposeTo", "Scatter", "Upsample"};
    for (size_t i = 0, count = graph->nodes.count; i < count; i++) {
        Node *node = graph->nodes.items[i];
        if ((is_standard(node->layer) || node_is_one_of(node, renamed, COUNT_OF(renamed)))
            && !has_subgraph(node) && !has_lost_meaning(node))
            change_node(graph, node);
    }
    return graph_tidy(graph, error);
}
