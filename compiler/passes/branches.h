// Replaces an If whose condition is known by the nodes of the branch that it takes.
#pragma once

#include "compiler/graph/graph.h"

// Of an inferred graph. The new nodes have the If's place. Says whether there was any: the graph
// must then be tidied and inferred again, which may decide the Ifs among them.
bool inline_known_branches(Graph *graph);
