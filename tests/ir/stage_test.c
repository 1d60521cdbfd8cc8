// The stage graph, and its verifier.
#include "ir/stage.h"
#include "ir/verify.h"
#include "support/spec.h"

#define IMAGE "stencil k { in x: f32[h, w]; out y: f32[h, w]; over h, w; boundary clamp; "

static Stages graph_of(const Kernel *kernel) {
    ck_assert_pstr_eq(kernel_verify(kernel), NULL);
    return stages_of(kernel, kernel_roots(kernel));
}

START_TEST(a_kernel_that_taps_no_let_is_one_stage) {
    ck_assert_int_eq(graph_of(kernel_from(IMAGE "let a = exp(x); y = a + x[0, 1]; }", NULL)).count,
                     1);
}

START_TEST(an_edge_has_the_offsets_that_are_read) {
    Stages stages = graph_of(kernel_from(IMAGE "let a = exp(x); y = a[-2, 0] + a[1, 3]; }", NULL));
    ck_assert_int_eq(stages.count, 2);
    const Stage *outputs = stages.at[1];
    ck_assert_int_eq(outputs->reads.count, 1);
    ck_assert_ptr_eq(outputs->reads.at[0].producer, stages.at[0]);
    const Footprint *along = outputs->reads.at[0].along;
    ck_assert(ir_is(along[0].low, -2) && ir_is(along[0].high, 1));
    ck_assert(ir_is(along[1].low, 0) && ir_is(along[1].high, 3));
}

static int nodes_of_a_chain(int stages) {
    const Kernel *kernel =
        kernel_from(repeated(IMAGE "let a0 = x;",
                             "let a%1$d = a%2$d[0, 1] + a%2$d[0, -1] + a%2$d[1, 0] + a%2$d[-1, 0];",
                             stages, format("y = a%d; }", stages)),
                    NULL);
    ck_assert_int_eq(graph_of(kernel).count, stages);
    return kernel->graph->count;
}

START_TEST(each_stage_of_a_chain_adds_as_many_nodes) {
    int ten = nodes_of_a_chain(20) - nodes_of_a_chain(10);
    ck_assert_int_eq(nodes_of_a_chain(50) - nodes_of_a_chain(10), 4 * ten);
}

static Node *first_of(const Kernel *kernel, Op op) {
    Nodes all = ir_reach_stages(kernel->graph, kernel_roots(kernel));
    EACH (node, all)
        if ((*node)->op == op) return *node;
    ck_abort_msg("there is no such node");
    return NULL;
}

// A node is given another op, or else the type f64.
static const struct {
    Op op, becomes;
    const char *fault;
} faults[] = {
    {OP_LOAD, OP_LOAD, "has another type than its tensor"},
    {OP_TAP, OP_TAP, "has another type than its stage"},
    {OP_SQRT, OP_SQRT, "has a type that does not follow"},
    {OP_SQRT, OP_MUL, "has the wrong number of operands"},
    {OP_SQRT, OP_VARIABLE, "belongs in a recipe or a plan"},
    {OP_DIV, OP_DIV, "'y' is given a value of another type"},
};

START_TEST(the_verifier_finds_a_planted_fault) {
    Kernel *kernel = kernel_from(IMAGE "let a = sqrt(x); y = a[0, 1] / a[1, 0]; }", NULL);
    Node *node = first_of(kernel, faults[_i].op);
    if (faults[_i].becomes == node->op) node->type = TYPE_F64;
    node->op = faults[_i].becomes;
    const char *fault = kernel_verify(kernel);
    assert_contains(fault ? fault : "", faults[_i].fault);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_kernel_that_taps_no_let_is_one_stage);
    tcase_add_test(tests, an_edge_has_the_offsets_that_are_read);
    tcase_add_test(tests, each_stage_of_a_chain_adds_as_many_nodes);
    add_table_test(tests, the_verifier_finds_a_planted_fault, faults);
}
