// Walking and rewriting the DAG, each node once.
#ifndef FOLDC_IR_REWRITE_H
#define FOLDC_IR_REWRITE_H

#include "ir/node.h"

// Start one as `NodeMap map = {.arena = arena}`.
typedef struct {
    Arena *arena;
    struct NodeMapEntry *entries;
    int count, room;
} NodeMap;

// Null if the node is not there.
void *map_get(const NodeMap *map, const Node *node);
void map_put(NodeMap *map, const Node *node, const void *value);
NodeMap map_copy(const NodeMap *map);

#define NODES(...) \
    ((Nodes){.at = (Node *[]){__VA_ARGS__}, .count = COUNT_OF(((Node *[]){__VA_ARGS__}))})
// A list that outlives the block, and can be pushed onto.
Nodes nodes_copy(Graph *g, Nodes nodes);
Nodes nodes_concat(Graph *g, Nodes a, Nodes b);
// Pushes each, so that a loop of these is linear where one of nodes_concat is not.
void nodes_append(Graph *g, Nodes *list, Nodes more);
int nodes_find(Nodes nodes, const Node *node); // its place, or -1
DimSet nodes_dims(Nodes nodes);
int nodes_bytes(Nodes nodes); // of one value of each
Nodes ir_args(const Node *node);

// Every node under the roots, operands first. The second goes into the stages that taps read too;
// all the other functions that search the roots do not.
Nodes ir_reach(Graph *g, Nodes roots);
Nodes ir_reach_stages(Graph *g, Nodes roots);
// The largest nodes under the roots that do not vary on `dims`: what a loop on them can hoist.
Nodes ir_invariants(Graph *g, Nodes roots, DimSet dims);
// The terms of a chain of ANDs.
Nodes ir_conjuncts(Graph *g, Node *condition);
// What the nodes that vary on `dims` cost together, in additions.
int ir_cost(Graph *g, Nodes roots, DimSet dims);
// The dims of the OP_LOOPs in a list.
DimSet nodes_loop_dims(Nodes nodes);
// The loads under the roots that do not vary on the counter of a loop that is there too.
Nodes ir_loads_outside_loops(Graph *g, Nodes roots);
// How many of the nodes under the roots have this op.
int ir_count(Graph *g, Nodes roots, Op op);
// How many operations it takes to write them out.
int ir_size(Graph *g, Nodes roots);
// How many of those are arithmetic on loaded values; at least 1.
int ir_count_values(Graph *g, Nodes roots);

typedef struct Rewriter Rewriter;
// Returns the node's replacement, or null to have it rebuilt from its rewritten operands.
typedef Node *Rule(Rewriter *rewriter, Node *node);
struct Rewriter {
    Graph *graph;
    Rule *rule; // may be null
    void *context;
    NodeMap done; // put a replacement here to have it used
    bool enters_stages;
};

// One rewrite, of the roots and of every stage that they read, whose memory is given back. A
// rewriter of one's own remembers across calls, and leaves stages alone.
Nodes ir_rewrite(Graph *g, Nodes roots, Rule *rule, void *context);
Rewriter rewriter_new(Graph *g, Rule *rule, void *context);
Node *rewrite(Rewriter *rewriter, Node *node);
Nodes rewrite_all(Rewriter *rewriter, Nodes nodes);
// The node rebuilt from its rewritten operands; for rules that work from the leaves up.
Node *rewrite_args(Rewriter *rewriter, Node *node);

// Replaces nodes all at once. An index that a fold, a loop or a stage binds is left alone inside
// it.
Nodes ir_substitute(Graph *g, Nodes roots, Nodes from, Nodes to);
Node *ir_replace(Graph *g, Node *root, Node *from, Node *to);

#endif
