#include "compiler/passes/rewrite.h"

#include "compiler/passes/patterns/patterns.h"
#include "compiler/passes/sources.h"

// These settle how quantized numbers are rounded, so even a plain compilation has them.
static Pattern *const quantized_patterns[] = {
    sink_dequantize, quantize_parts, cancel_quantize, fuse_dequantize, fuse_quantize, tabulate,
};

// Each sweeps the graph once, in this order. Any line can be removed.
static Pattern *const patterns[] = {
    drop_no_op,
    // These four read a file's own order of axes and its own constants, so they go first.
    fuse_layer_norm,
    fuse_gelu,
    fuse_hard_swish,
    fuse_swish,
    sink_channels_last,
    merge_transposes,
    fuse_attention,
    fold_affine,
    fold_pad,
    fuse_expand_depthwise,
    fuse_conv_max_pool,
    fuse_scaled_conv,
    fuse_integer_expansion,
};

// A factor's type is inferred for the CPU, before it is known which device will multiply.
static Pattern *const cpu_patterns[] = {prepare_factor};

// Before version 7, an `axis` moves a broadcast, and no pattern allows for that.
static bool has_legacy_broadcast(const Graph *graph) {
    LIST_EACH (node, &graph->nodes)
        if (node_attribute(*node, "broadcast") && node_attribute(*node, "axis"))
            return true;
    return false;
}

static void mark_constants(Node *node) {
    bool is_constant = true;
    LIST_EACH (operand, &node->operands)
        is_constant = is_constant && (!*operand || (*operand)->is_constant);
    if (result_of(node) && is_constant)
        result_of(node)->is_constant = true;
}

// Until the graph is tidied, replaced nodes still count as users. That can only hide a match.
static void sweep(Graph *graph, Pattern *pattern, bool notes_sources) {
    for (size_t i = 0, count = graph->nodes.count; i < count; i++) {
        Node *root = graph->nodes.items[i];
        const Edge *result = result_of(root);
        if (!result || result->is_constant || result->elements || !node_operand(root, 0))
            continue;
        size_t first_new = graph->nodes.count;
        pattern(&(Builder){graph, root->name}, root);
        graph_place_like(graph, first_new, root);
        for (size_t j = first_new; j < graph->nodes.count; j++) {
            Node *made = graph->nodes.items[j];
            mark_constants(made);
            made->sources = root->sources;
        }
        if (notes_sources && graph->nodes.count > first_new)
            note_sources(graph, first_new, root);
    }
}

static bool sweep_all(Graph *graph, Pattern *const *list, size_t count, Error *error) {
    for (size_t i = 0; i < count; i++) {
        sweep(graph, list[i], list == patterns);
        if (!graph_tidy(graph, error))
            return false;
    }
    return true;
}

bool rewrite_graph(Graph *graph, Rewriting how, Error *error) {
    static Pattern *const portable[] = {drop_no_op,       sink_channels_last_past_coding,
                                        merge_transposes, fold_affine,
                                        fold_pad,         turn_codes};
    if (has_legacy_broadcast(graph))
        return true;
    if (how == REWRITE_FOR_EXPORT)
        return sweep_all(graph, portable, COUNT_OF(portable), error);
    return sweep_all(graph, quantized_patterns, COUNT_OF(quantized_patterns), error)
           && (how == REWRITE_PLAINLY || sweep_all(graph, patterns, COUNT_OF(patterns), error))
           && (how != REWRITE_FOR_SPEED
               || sweep_all(graph, cpu_patterns, COUNT_OF(cpu_patterns), error));
}
