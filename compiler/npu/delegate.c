// Splits the graph, and offers each part to its toolchain. A refusal teaches something of a node,
// after which the graph is split again; no list of nodes is offered twice.
#include "base/folder.h"
#include "base/leftovers.h"
#include "compiler/graph/build.h"
#include "compiler/graph/runs.h"
#include "compiler/npu/npu.h"
#include "compiler/partition/partition.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What is known of a node.
typedef struct Record {
    const char *obstacles[1 + MAX_ACCELERATORS]; // by device
    bool begins_partition; // it compiles alone, but not after the nodes before it
} Record;

typedef struct Answer {
    Bytes blob;
    const char *refusal; // or NULL
} Answer;

typedef struct Delegation {
    Rehearsal rehearsal;
    Graph *graph;
    const Target *target;
    const CompileOptions *options;
    Error *error;
    Toolchain toolchains[1 + MAX_ACCELERATORS]; // by device
    Strings samples;
    Table records, answers; // by node, and by device and list of nodes
    LIST(Partition) partitions;
} Delegation;

static Record *record_of(const Delegation *d, const Node *node) {
    return table_get(&d->records, (const void *)&node, sizeof(Node *));
}

static bool is_plugin(const Delegation *d, int device) {
    return d->toolchains[device].accelerator != NULL;
}

// Splitting

static bool makes_constants(const Node *node) {
    LIST_EACH (result, &node->results)
        if (*result && !(*result)->is_constant)
            return false;
    return true;
}

static void examine(Delegation *d, Node *node) {
    Arena *arena = d->graph->arena;
    Record *record = NEW(arena, Record);
    table_put(arena, &d->records, (const void *)&node, sizeof(Node *), record);
    bool is_constant = makes_constants(node);
    if (is_constant && is_plugin(d, node->device))
        node->device = node->is_placed = 0;
    for (int device = 1; device <= d->target->accelerator_count; device++)
        if (is_plugin(d, device))
            record->obstacles[device] =
                is_constant ? "is given no work on constants"
                            : toolchain_obstacle(arena, &d->toolchains[device], node);
}

static const char *known_obstacle(void *context, const Node *node, int device) {
    return record_of(context, node)->obstacles[device];
}

// A trip to an accelerator is not worth that.
static bool only_views(const Nodes *nodes) {
    LIST_EACH (node, nodes)
        if (!(*node)->report->only_moves || (*node)->is_placed)
            return false;
    return true;
}

static void add_partition(Delegation *d, Nodes nodes) {
    const Accelerator *accelerator = d->toolchains[nodes.items[0]->device].accelerator;
    if (d->options->no_fallback || !only_views(&nodes)) {
        LIST_PUSH(d->graph->arena, &d->partitions, ((Partition){accelerator, nodes, {0}}));
        return;
    }
    LIST_EACH (node, &nodes) {
        (*node)->device = 0;
        (*node)->reason = "it only moves elements, between nodes that are not on an NPU";
    }
}

static bool split(Delegation *d) {
    Graph *graph = d->graph;
    const DeviceOffer choice = {target_plugin_devices(d->target), d->options->no_fallback,
                                known_obstacle, d};
    LIST_EACH (node, &graph->nodes)
        (*node)->reason = NULL;
    if (!choose_devices(graph, d->target, &choice, d->error))
        return false;
    int *kinds = NEW_ARRAY(graph->arena, int, graph->nodes.count);
    LIST_EACH (node, &graph->nodes)
        kinds[(*node)->id] = is_plugin(d, (*node)->device) ? (*node)->device : 0;
    graph_order_in_runs(graph, kinds, 1 + d->target->accelerator_count, true);
    d->partitions.count = 0;
    for (size_t next = 0; next < graph->nodes.count;) {
        Nodes run = {0};
        int kind = kinds[next];
        do
            LIST_PUSH(graph->arena, &run, graph->nodes.items[next]);
        while (++next < graph->nodes.count && kinds[next] == kind
               && !record_of(d, graph->nodes.items[next])->begins_partition);
        if (kind)
            add_partition(d, run);
    }
    return true;
}

// DequantizeLinear stays a node if the toolchain takes it, so that it sees the integers.
static void want_weights(const Delegation *d, const Node *node, int device, bool *is_wanted) {
    LIST_EACH (operand, &node->operands) {
        const Edge *edge = *operand;
        if (!edge || !edge->is_constant || edge->data)
            continue;
        if (node_is(edge->producer, "DequantizeLinear") && !makes_constants(node)
            && !toolchain_obstacle(d->graph->arena, &d->toolchains[device], edge->producer))
            want_weights(d, edge->producer, device, is_wanted);
        else
            is_wanted[edge->id] = true;
    }
}

// Of every node that an NPU may get. This tidies the graph, so it comes before any split.
static bool compute_weights(Delegation *d) {
    bool *is_wanted = NEW_ARRAY(d->graph->arena, bool, d->graph->edges.count);
    LIST_EACH (node, &d->graph->nodes)
        for (int device = 1; device <= d->target->accelerator_count; device++)
            if (is_plugin(d, device) && !known_obstacle(d, *node, device))
                want_weights(d, *node, device, is_wanted);
    return compute_constants(&d->rehearsal, is_wanted);
}

// Compiling

static OptimaBackendResult convert(Delegation *d, const Nodes *nodes, Bytes *blob) {
    const Toolchain *toolchain = &d->toolchains[nodes->items[0]->device];
    Arena arena = {0};
    const char *folder = arena_format(&arena, "%s/partition", d->rehearsal.scratch);
    const Excerpt excerpt = make_excerpt(&arena, toolchain->accelerator, nodes);
    OptimaBackendPartition partition;
    OptimaBackendResult result = OPTIMA_BACKEND_FAILED;
    if (write_handover(&d->rehearsal, &excerpt, &d->samples, folder, &partition)) {
        list_graph(&arena, excerpt.graph, &partition);
        result = toolchain_compile(&arena, toolchain, &partition, blob, d->error);
        if (result == OPTIMA_BACKEND_FAILED)
            error_prepend(d->error, "accelerator \"%s\" (plug-in %s), from node \"%s\" on: ",
                          toolchain->accelerator->name, toolchain->accelerator->plugin,
                          nodes->items[0]->name);
    }
    folder_remove(folder);
    arena_free(&arena);
    return result;
}

// NULL if the toolchain fails.
static const Answer *offer(Delegation *d, const Nodes *nodes) {
    Arena *arena = d->graph->arena;
    Text key = {.arena = arena};
    text_append(&key, &nodes->items[0]->device, sizeof(int));
    text_append(&key, (const void *)nodes->items, nodes->count * sizeof(Node *));
    Answer *answer = table_get(&d->answers, key.bytes, key.length);
    if (answer)
        return answer;
    answer = NEW(arena, Answer);
    OptimaBackendResult result = convert(d, nodes, &answer->blob);
    if (result == OPTIMA_BACKEND_FAILED)
        return NULL;
    if (result == OPTIMA_BACKEND_DONE)
        LIST_PUSH(arena, &d->graph->files, answer->blob);
    else
        answer->refusal = arena_format(arena, "refuses it: %.*s",
                                       (int)strcspn(d->error->message, "\n"), d->error->message);
    table_put(arena, &d->answers, key.bytes, key.length, answer);
    return answer;
}

static bool offer_alone(Delegation *d, Node *node) {
    const Answer *answer = offer(d, &(Nodes){&node, 1, 1});
    if (answer)
        record_of(d, node)->obstacles[node->device] = answer->refusal;
    return answer;
}

// Finds the first node that makes the partition too much. If that is refused alone too, others of
// its layer are likely to be, and it is quick to try each.
static bool find_blame(Delegation *d, const Nodes *nodes) {
    size_t taken = 0, refused = nodes->count;
    while (refused - taken > 1) {
        size_t middle = (taken + refused) / 2;
        const Answer *answer = offer(d, &(Nodes){nodes->items, middle, middle});
        if (!answer)
            return false;
        *(answer->refusal ? &refused : &taken) = middle;
    }
    Node *culprit = nodes->items[taken];
    if (!offer_alone(d, culprit))
        return false;
    bool is_refused = known_obstacle(d, culprit, culprit->device);
    record_of(d, culprit)->begins_partition = !is_refused;
    for (size_t i = refused; is_refused && i < nodes->count; i++)
        if (node_is(nodes->items[i], culprit->layer) && !offer_alone(d, nodes->items[i]))
            return false;
    return true;
}

static bool compile_partitions(Delegation *d) {
    for (bool is_settled = false; !is_settled;) {
        if (!split(d))
            return false;
        is_settled = true;
        LIST_EACH (partition, &d->partitions) {
            const Answer *answer = offer(d, &partition->nodes);
            if (!answer || (answer->refusal && !find_blame(d, &partition->nodes)))
                return false;
            partition->blob = answer->blob;
            is_settled = is_settled && !answer->refusal;
        }
    }
    return true;
}

static bool replace_partitions(Delegation *d) {
    Graph *graph = d->graph;
    Arena *arena = graph->arena;
    Excerpt *ports = NEW_ARRAY(arena, Excerpt, d->partitions.count);
    for (size_t i = 0; i < d->partitions.count; i++)
        ports[i] = find_ports(arena, &d->partitions.items[i].nodes);
    for (size_t i = 0; i < d->partitions.count; i++) {
        const Partition *partition = &d->partitions.items[i];
        Node *last = partition->nodes.items[partition->nodes.count - 1];
        Node *call =
            graph_add_node(graph, arena_format(arena, "%s_%zu", partition->accelerator->name, i),
                           "optima::Partition", BUILDER_OPSET);
        call->partition = partition;
        call->is_placed = true;
        LIST_EACH (input, &ports[i].inputs)
            node_add_operand(graph, call, *input);
        LIST_EACH (output, &ports[i].outputs)
            node_add_result(graph, call, *output);
        graph->nodes.items[last->id] = call;
        graph->nodes.items[call->id] = last;
    }
    return graph_tidy(graph, d->error);
}

// A bundle for an NPU that the NPU has no part in would only mislead.
static bool check_is_used(const Delegation *d) {
    const Accelerator *eager = NULL;
    for (int device = d->target->accelerator_count; device > 0; device--)
        if (is_plugin(d, device) && d->toolchains[device].accelerator->takes_all)
            eager = d->toolchains[device].accelerator;
    const Node *example = NULL;
    LIST_EACH (node, &d->graph->nodes)
        if (!(*node)->is_placed && !makes_constants(*node)
            && (!example || (!example->report->is_heavy && (*node)->report->is_heavy)))
            example = *node;
    if (d->partitions.count || d->options->node_limit || !eager || !example)
        return true;
    error_set(d->error, "accelerator \"%s\" " TAKES_NO_NODE "\n  node \"%s\" (%s): %s", eager->name,
              example->name, example->layer, example->reason);
    return error_append(d->error,
                        strstr(example->reason, "bound shapes")
                            ? "\n  bind them with --dim NAME=N or --shape INPUT=1x3x224x224"
                            : "\n  choose a target without it, to run on the CPU alone");
}

// The folder appears whole, or not at all.
static bool write_partitions(Delegation *d) {
    Arena *arena = d->graph->arena;
    const char *output = d->options->output;
    char *outer = arena_format(arena, "%s.XXXXXX", output);
    if (!d->partitions.count)
        return error_set(d->error, "--emit partitions: no node goes to an NPU");
    if (!mkdtemp(outer))
        return error_set(d->error, "%s: cannot write: %s", output, strerror(errno));
    leftovers_add(outer);
    const char *draft = arena_format(arena, "%s/draft", outer);
    bool ok = make_plain_folder(draft, d->error);
    for (size_t i = 0; ok && i < d->partitions.count; i++) {
        const Partition *partition = &d->partitions.items[i];
        const Excerpt excerpt = make_excerpt(arena, partition->accelerator, &partition->nodes);
        ok = write_handover(&d->rehearsal, &excerpt, &d->samples,
                            arena_format(arena, "%s/%zu", draft, i), &(OptimaBackendPartition){0});
    }
    ok = ok
         && (!rename(draft, output)
             || error_set(d->error, "%s: cannot write: %s", output, strerror(errno)));
    folder_remove(outer);
    return ok;
}

static bool list_calibration(Delegation *d) {
    if (!d->options->calibration)
        return true;
    LIST_EACH (input, &d->graph->inputs)
        if (edge_count(*input) < 0)
            return error_set(d->error,
                             "--calibration for an NPU needs bound shapes, but input \"%s\" has a "
                             "free dimension\n  bind it with --dim or --shape",
                             (*input)->name);
    return list_samples(d->graph->arena, d->options->calibration, &d->samples, d->error);
}

static bool delegate(Delegation *d) {
    bool compiles = d->options->emit != EMIT_PARTITIONS;
    for (int i = 0; i < d->target->accelerator_count; i++)
        if (d->target->accelerators[i].plugin
            && !toolchain_find(d->graph->arena, &d->target->accelerators[i], compiles,
                               &d->toolchains[1 + i], d->error))
            return false;
    LIST_EACH (node, &d->graph->nodes)
        examine(d, *node);
    if (!list_calibration(d) || !compute_weights(d))
        return false;
    return compiles ? compile_partitions(d) && check_is_used(d) && replace_partitions(d)
                    : split(d) && check_is_used(d) && write_partitions(d);
}

bool delegate_nodes(Graph *graph, const Target *target, const CompileOptions *options,
                    Compile *compile, Error *error) {
    const char *scratch = folder_make_temporary(graph->arena, error);
    if (!scratch)
        return false;
    bool ok = delegate(&(Delegation){{graph->arena, options, scratch, graph, error, compile},
                                     graph,
                                     target,
                                     options,
                                     .error = error});
    folder_remove(scratch);
    return ok;
}
