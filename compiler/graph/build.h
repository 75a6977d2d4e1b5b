// Making graphs. Names and a constant's `data` are not copied, so they must live as long as the
// graph; lists of numbers are copied. Nodes may be added in any order before graph_tidy.
#pragma once

#include "compiler/graph/graph.h"

// The operator set whose meaning the nodes of a Builder have.
enum { BUILDER_OPSET = 21 };

Graph *graph_new(Arena *arena, const char *format);
// Shares the constants' data and the subgraphs.
Graph *graph_copy(const Graph *graph);
// Adds copies of the nodes of `other`. `twins` has a place for each of its edges, by id: those that
// are set stand in for them, and the rest are filled with copies.
void graph_append(Graph *graph, const Graph *other, Edge **twins);
// Gives the nodes from position `first` on the device of `node`, and the reason for it.
void graph_place_like(Graph *graph, size_t first, const Node *node);

// Of no type and unknown rank.
Edge *graph_add_edge(Graph *graph, const char *name);
Edge *graph_add_input(Graph *graph, const char *name, ElementType type, int rank,
                      const int64_t *shape);
Edge *graph_add_constant(Graph *graph, const char *name, ElementType type, int rank,
                         const int64_t *shape, const void *data);
void graph_add_output(Graph *graph, const char *name, Edge *edge);
// Makes state that users never see: `input`, from graph_add_input, is zeros in a session's first
// run, and after that what `output` was in the run before. Not for subgraphs.
void graph_add_state(Graph *graph, Edge *input, Edge *output);
Node *graph_add_node(Graph *graph, const char *name, const char *layer, int opset);

// `edge` may be NULL, for one that is left out.
void node_add_operand(Graph *graph, Node *node, Edge *edge);
void node_add_result(Graph *graph, Node *node, Edge *edge);

// Makes every user of `old`, and every output that it is, take `replacement`. Needs true users.
void graph_replace_uses(Graph *graph, Edge *old, Edge *replacement);

// Keeps the first `count` nodes of a tidy graph. What the others took from them becomes the
// outputs.
bool graph_cut(Graph *graph, size_t count, Error *error);

// Drops Identity, and Dropout outside training, and tidies the graph.
bool graph_skip_copies(Graph *graph, Error *error);

// Adds the nodes that stand for one thing in the model, and gives them all its name.
typedef struct Builder {
    Graph *graph;
    const char *name;
} Builder;

// Adds a node with one result, and returns that result.
Edge *build_call(const Builder *builder, const char *layer, Edge *const *operands, size_t count);
Edge *build_transpose(const Builder *builder, Edge *x, const int64_t *permutation, size_t rank);
// A constant of rank 1.
Edge *build_integers(const Builder *builder, const int64_t *values, size_t count);
// A constant of rank 0.
Edge *build_scalar(const Builder *builder, ElementType type, double value);

// These give an attribute to the producer of `result`, and return `result`.
Edge *with_attribute(const Builder *builder, Edge *result, Attribute attribute);
Edge *with_integer(const Builder *builder, Edge *result, const char *name, int64_t value);
Edge *with_integers(const Builder *builder, Edge *result, const char *name, const int64_t *values,
                    size_t count);
Edge *with_real(const Builder *builder, Edge *result, const char *name, double value);
Edge *with_string(const Builder *builder, Edge *result, const char *name, const char *value);

// A list written in place, as the two arguments `items, count`.
#define EDGES(...) (Edge *[]){__VA_ARGS__}, sizeof((Edge *[]){__VA_ARGS__}) / sizeof(Edge *)
#define INTEGERS(...) (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)

#define CALL(builder, layer, ...) build_call(builder, layer, EDGES(__VA_ARGS__))
