#include "compiler/compile.h"
#include "compiler/export/upgrade.h"
#include "compiler/graph/build.h"
#include "compiler/import/import.h"
#include "compiler/npu/delegate.h"
#include "compiler/partition/partition.h"
#include "compiler/partition/placement.h"
#include "compiler/passes/bind.h"
#include "compiler/passes/branches.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/state.h"
#include "compiler/stage/own_layers.h"
#include "compiler/stage/package.h"
#include "compiler/stage/source.h"
#include "targets/cpu/cpu.h"

#include <stdio.h>

typedef struct Compiler {
    Arena arena;
    const CompileOptions *options;
    const Target *target;
    Stage stage;
    Error *error;
    bool is_repeated;
} Compiler;

// optima-server reads these lines. The shares are those of a typical image classifier.
static void reach(const Compiler *c, int percent, const char *stage) {
    if (c->options->shows_progress && !c->is_repeated)
        fprintf(stderr, "[%3d%%] %s\n", percent, stage);
}

static bool start_evaluator(Compiler *c) {
    c->stage.target = c->target;
    c->stage.evaluator =
        evaluator_new(&c->arena, machine_of(c->target, 0, c->options->is_plain), c->error);
    if (c->stage.evaluator)
        c->stage.evaluator->checks_library = c->options->check_bounds;
    return c->stage.evaluator && load_own_layers(c->stage.evaluator, &c->options->ops);
}

static Graph *import_file(Arena *arena, Compiler *c) {
    const ImportOptions how = {c->options->signature, own_layer_names(c->stage.evaluator),
                               .prefers_standard = c->options->prefers_standard
                                                   || target_plugin_devices(c->target)};
    return import_with(arena, c->options->model, &how, c->error);
}

static bool import_graph(Compiler *c) {
    Evaluator *e = c->stage.evaluator;
    reach(c, 1, "reading the model");
    const CompileOptions *options = c->options;
    c->stage.graph = options->graph ? graph_copy(options->graph) : import_file(&c->arena, c);
    if (!c->stage.graph || (options->graph && !graph_tidy(c->stage.graph, c->error)))
        return false;
    claim_nodes(e, c->stage.graph);
    return !c->options->node_limit || graph_cut(c->stage.graph, c->options->node_limit, c->error);
}

static bool infer_as_given(Compiler *c) {
    Stage *stage = &c->stage;
    return check_layers(stage) && bind_inputs(stage->graph, c->options, c->error)
           && bind_state(stage->graph, &c->options->states, c->error)
           && declare_inputs(stage, &c->options->usual_sizes) && infer_graph(stage);
}

static bool place(Compiler *c) {
    return place_nodes(c->stage.graph, c->target, &c->options->places, c->options->node_limit,
                       c->error);
}

static bool rewrite(Compiler *c, Rewriting how) {
    Graph *graph = c->stage.graph;
    bool has_places = c->options->places.count;
    return (!has_places || keep_placed_apart(graph, c->error))
           && rewrite_graph(graph, how, c->error)
           && (!has_places || graph_skip_copies(graph, c->error)) && infer_graph(&c->stage);
}

// A toolchain is offered no subgraph, and some models are one If from end to end.
static bool open_branches(Compiler *c) {
    while (inline_known_branches(c->stage.graph))
        if (!graph_tidy(c->stage.graph, c->error) || !infer_graph(&c->stage))
            return false;
    return true;
}

// Toolchains take standard operators, so they choose before any layer of Optima's own is made.
static bool split_for_plugins(Compiler *c) {
    Stage *stage = &c->stage;
    return infer_as_given(c) && place(c) && open_branches(c)
           && upgrade_where_possible(stage->graph, c->error) && infer_graph(stage)
           && rewrite(c, REWRITE_FOR_EXPORT)
           && delegate_nodes(stage->graph, c->target, c->options, compile_model, c->error)
           && infer_graph(stage);
}

static bool shape_graph(Compiler *c) {
    Stage *stage = &c->stage;
    reach(c, 5, "rewriting the graph");
    const CompileOptions *options = c->options;
    return (target_plugin_devices(c->target) ? split_for_plugins(c) : infer_as_given(c) && place(c))
           && rewrite(c, rewriting_for(stage))
           && partition_graph(stage->graph, c->target, stage->refusals, options->no_fallback,
                              c->error)
           && graph_verify(stage->graph, c->error) && check_state(stage->graph, c->error);
}

typedef struct Verification {
    Compiler *compiler;
    bool ok;
} Verification;

static void verify_launched(Instr *instr, void *context) {
    Verification *v = context;
    v->ok =
        v->ok
        && (!instr->kernel || ir_verify(&v->compiler->arena, instr->kernel, v->compiler->error));
}

static bool use_accelerators(Compiler *c) {
    const CompileOptions *options = c->options;
    Program *program = c->stage.evaluator->builder.program;
    if (!c->target->accelerator_count)
        return true;
    offload_kernels(program, c->target, c->stage.refusals, &c->stage.offload);
    // With news, this attempt ends, and compile_model makes another.
    if (c->stage.refusals->has_news
        || (options->no_fallback && !refuse_fallback(program, c->error)))
        return false;
    plan_transfers(program, &c->stage.offload);
    const char *note = options->notes ? describe_fallback(program) : NULL;
    if (note)
        LIST_PUSH(options->notes_arena, options->notes,
                  arena_format(options->notes_arena, "%s", note));
    return true;
}

static bool make_program(Compiler *c) {
    reach(c, 15, "staging kernels");
    Sites *sites = c->stage.sites = c->options->is_plain ? NULL : c->options->sites;
    if (sites)
        sites_begin(sites, c->target, &c->options->ops);
    plan_fusion(&c->stage);
    if (!stage_graph(&c->stage))
        return false;
    reach(c, 35, "preparing weights");
    if (!prepare_weights(&c->stage) || !use_accelerators(c))
        return false;
    lay_out_weights(&c->stage);
    plan_memory(&c->stage);
    const Function *driver = c->stage.evaluator->builder.program->driver;
    if (sites)
        sites_end(sites, c->stage.evaluator->builder.program);
    Verification verification = {c, ir_verify(&c->arena, driver, c->error)};
    ir_walk(driver->body, verify_launched, &verification);
    LIST_EACH (kernel, &c->stage.offload.kernels.list)
        verification.ok =
            verification.ok && ir_verify(&c->arena, kernel->function->function, c->error);
    return verification.ok;
}

// Takes the model as far as `--emit` asks, and gives that stage's text or the code image.
static bool translate(Compiler *c, Bytes *out) {
    Emit emit = c->options->emit;
    if (emit == EMIT_C && c->target->accelerator_count)
        return error_set(c->error,
                         "--emit c makes code for a CPU alone, but target \"%s\" has accelerators",
                         c->target->name);
    if (emit == EMIT_C && c->target->architecture == &HEXAGON)
        return error_set(c->error, "--emit c has no vectors as wide as Hexagon's\n"
                                   "  for portable C, use --target armv7");
    if (emit == EMIT_PARTITIONS)
        return target_plugin_devices(c->target) ? split_for_plugins(c)
                                                : error_set(c->error,
                                                            "--emit partitions: target \"%s\" has "
                                                            "no accelerator that a plug-in drives",
                                                            c->target->name);
    if (!shape_graph(c) || (emit != EMIT_GRAPH && !make_program(c)))
        return false;
    const Program *program = c->stage.evaluator->builder.program;
    if (emit == EMIT_C)
        return true;
    if ((emit == EMIT_BUNDLE || emit == EMIT_GPU)
        && !gpu_emit(&c->arena, &c->stage.offload.kernels, c->error))
        return false;
    if (emit == EMIT_BUNDLE || emit == EMIT_LLVM || emit == EMIT_ASM) {
        CpuOutput output = emit == EMIT_LLVM  ? CPU_LLVM
                           : emit == EMIT_ASM ? CPU_ASSEMBLY
                                              : CPU_IMAGE;
        reach(c, 50, "generating code");
        return cpu_compile(&c->arena, c->target, program, output, out, c->error);
    }
    Text text = {.arena = &c->arena};
    if (emit == EMIT_GRAPH)
        graph_print(c->stage.graph, &text);
    else if (emit == EMIT_GPU)
        gpu_print(&c->stage.offload.kernels, &text);
    else if (emit == EMIT_CHOICES)
        text_print(&text, "%s", sites_print(c->stage.sites));
    else
        ir_print_program(program, &text);
    *out = (Bytes){(const uint8_t *)text_string(&text), text.length};
    return true;
}

static bool begin(Compiler *c) {
    return (c->target = target_load(&c->arena, c->options->target, c->error)) && start_evaluator(c)
           && import_graph(c);
}

static bool end(Compiler *c, bool ok) {
    if (c->stage.graph)
        graph_close(c->stage.graph);
    arena_free(&c->arena);
    return ok;
}

static bool compile(Compiler *c) {
    const CompileOptions *options = c->options;
    if (!begin(c))
        return false;
    Bytes result = {0};
    if (!translate(c, &result))
        return !c->stage.refusals->has_news && error_prepend(c->error, "%s: ", options->model);
    reach(c, 95, "writing the result");
    if (options->emit == EMIT_PARTITIONS)
        return true;
    if (options->emit == EMIT_C)
        return write_source(&c->stage, c->target, options->output);
    return options->emit == EMIT_BUNDLE
               ? write_package(&c->stage, c->target, result, options->self_test, options->output)
               : file_write(options->output, &result, 1, c->error);
}

bool compile_model(const CompileOptions *options, Error *error) {
    Arena arena = {0};
    Refusals refusals = {.arena = &arena};
    bool ok = false;
    for (bool is_repeated = false; !is_repeated || refusals.has_news; is_repeated = true) {
        refusals.has_news = false;
        Compiler compiler = {.options = options,
                             .stage.refusals = &refusals,
                             .error = error,
                             .is_repeated = is_repeated};
        ok = end(&compiler, compile(&compiler));
    }
    arena_free(&arena);
    return ok;
}

static void copy_shape(Arena *arena, const Edge *from, Edge *to) {
    to->type = from->type;
    to->rank = from->rank;
    for (int axis = 0; axis < from->rank; axis++) {
        to->shape[axis] = from->shape[axis];
        if (from->shape[axis] >= 0 || index_latest(from->dimensions[axis]))
            continue;
        Text formula = {.arena = arena};
        index_print(from->dimensions[axis], &formula);
        to->dimension_names[axis] = text_string(&formula);
    }
}

void infer_outputs(Graph *graph, const char *model) {
    Error ignored = {0};
    CompileOptions options = {.model = model, .target = "host", .is_plain = true};
    Compiler compiler = {.options = &options, .error = &ignored};
    bool ok = begin(&compiler) && shape_graph(&compiler)
              && compiler.stage.graph->outputs.count == graph->outputs.count;
    for (size_t i = 0; ok && i < graph->outputs.count; i++)
        if (graph->outputs.items[i].edge->producer)
            copy_shape(graph->arena, compiler.stage.graph->outputs.items[i].edge,
                       graph->outputs.items[i].edge);
    end(&compiler, ok);
}

// The same file gives the same edges in the same order.
static Graph *import_twin(Arena *arena, Compiler *c) {
    Graph *graph = import_file(arena, c);
    if (!graph)
        return NULL;
    graph->own_layers = NULL;
    bool ok = bind_inputs(graph, c->options, c->error);
    for (size_t i = 0; ok && i < graph->edges.count; i++) {
        const Edge *inferred = c->stage.graph->edges.items[i];
        Edge *edge = graph->edges.items[i];
        edge->is_constant = inferred->is_constant;
        if (!edge->producer || !inferred->type)
            continue;
        copy_shape(arena, inferred, edge);
        if (inferred->data)
            edge->data = arena_copy(arena, inferred->data,
                                    (size_t)(edge_count(edge) + 1) * element_size(edge->type));
    }
    if (ok && graph_tidy(graph, c->error))
        return graph;
    graph_close(graph);
    return NULL;
}

Graph *import_with_shapes(Arena *arena, const CompileOptions *options, Error *error) {
    Compiler compiler = {.options = options, .error = error};
    bool ok = begin(&compiler)
              && (infer_as_given(&compiler) || error_prepend(error, "%s: ", options->model));
    Graph *graph = ok ? import_twin(arena, &compiler) : NULL;
    end(&compiler, ok);
    return graph;
}

bool list_nodes(Arena *arena, const CompileOptions *options, Bindings *nodes, Error *error) {
    Compiler compiler = {.options = options, .error = error};
    if (!begin(&compiler))
        return end(&compiler, false);
    LIST_EACH (node, &compiler.stage.graph->nodes)
        LIST_PUSH(arena, nodes,
                  ((Binding){arena_format(arena, "%s", (*node)->name),
                             arena_format(arena, "%s", (*node)->layer)}));
    return end(&compiler, true);
}
