// The PTX machine's counts and bounds, on kernels that are small enough to work out by hand.
#include "ptx/bound.h"
#include "support/support.h"

// `body` has the thread's number in %r0, and the address of a tensor of 1 GiB in %rd0.
static Grid grid_of(const char *body, int64_t blocks, int threads) {
    PtxKernel *kernel = NEW_ARRAY(test_arena, PtxKernel, 1);
    const char *text = format(".shared .align 4 .b8 tile[8192];\n"
                              ".visible .entry k(.param .u64 k_param_0) {\n"
                              "ld.param.u64 %%rd0, [k_param_0]; mov.u32 %%r0, %%tid.x;\n%s\nret; }",
                              body);
    ck_assert_pstr_eq(ptx_parse(test_arena, text, "k", kernel), NULL);
    Grid grid = {kernel, blocks, {threads, 1, 1}, 1, .parameter.arena = test_arena};
    PUSH(test_arena, grid.regions, (Region){1 << 30, arena_alloc(test_arena, 4096), 4096, 0});
    uint64_t address = region_address(grid.regions, 0);
    text_append(&grid.parameter, (const char *)&address, sizeof address);
    return grid;
}

static Bound bound_of(Grid grid, int registers) {
    Bound bound = {.allocation.registers = registers};
    ck_assert_pstr_eq(bound_of_launch(arch_find(test_arena, "sm_90"), &grid, &bound), NULL);
    return bound;
}

// One warp, whose lanes are so many bytes apart.
static const struct {
    const char *access;
    int apart, offset, sectors, passes, conflicts;
} accesses[] = {
    {"ld.global.f32 %f0, [%rd2]", 4, 0, 4, 1, 0},
    {"ld.global.f32 %f0, [%rd2]", 4, 4, 5, 2, 0},
    {"ld.global.f32 %f0, [%rd2]", 0, 0, 1, 1, 0},
    {"st.global.f32 [%rd2], %f0", 128, 0, 32, 32, 0},
    {"ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%rd2]", 16, 0, 16, 4, 0},
    {"ld.shared.f32 %f0, [%r2]", 4, 0, 0, 1, 0},
    {"ld.shared.f32 %f0, [%r2]", 0, 0, 0, 1, 0},
    {"ld.shared.f32 %f0, [%r2]", 8, 0, 0, 2, 1},
    {"st.shared.f32 [%r2], %f0", 128, 0, 0, 32, 31},
    {"st.shared.f32 [%r2], %f0", 132, 0, 0, 1, 0},
    {"ld.shared.v2.f32 {%f0, %f1}, [%r2]", 8, 0, 0, 2, 0},
};

START_TEST(an_access_has_its_sectors_and_conflicts) {
    const char *body = format(
        "mad.lo.s32 %%r1, %%r0, %d, %d; cvt.u64.u32 %%rd1, %%r1; add.s64 %%rd2, %%rd0, %%rd1;"
        "mov.u32 %%r3, tile; add.s32 %%r2, %%r3, %%r1; %s;",
        accesses[_i].apart, accesses[_i].offset, accesses[_i].access);
    Bound b = bound_of(grid_of(body, 1, 32), 16);
    ck_assert_double_eq(b.counts[COUNT_GLOBAL] + b.counts[COUNT_SHARED], 1);
    ck_assert_double_eq(b.counts[COUNT_SECTORS], accesses[_i].sectors);
    ck_assert_double_eq(b.counts[COUNT_PASSES], accesses[_i].passes);
    ck_assert_double_eq(b.counts[COUNT_CONFLICTS], accesses[_i].conflicts);
}

// Lane n goes round n % 4 + 1 times, and the slow side lies after the place where both meet.
START_TEST(lanes_that_part_meet_again) {
    Bound b = bound_of(
        grid_of("and.b32 %r1, %r0, 3;"
                "again: ld.shared.u32 %r5, [tile]; setp.eq.s32 %p1, %r1, 2; @%p1 bra aside;"
                "back: sub.s32 %r1, %r1, 1; setp.ge.s32 %p0, %r1, 0; @%p0 bra again;"
                "shfl.sync.idx.b32 %r2|%p2, %r0, 0, 31, -1; bar.sync 0; bra.uni done;"
                "aside: ld.global.u32 %r6, [%rd0]; bra.uni back; done:",
                3, 64),
        16);
    ck_assert_double_eq(b.counts[COUNT_SHARED], 6 * 4);
    ck_assert_double_eq(b.counts[COUNT_GLOBAL], 6 * 2);
    ck_assert_double_eq(b.counts[COUNT_SHUFFLES], 6);
    ck_assert_double_eq(b.counts[COUNT_BARRIERS], 6);
}

// As NVIDIA's occupancy calculator has them.
static const struct {
    int threads, registers, shared_bytes, blocks;
} occupancies[] = {
    {256, 32, 0, 8}, {256, 33, 0, 6}, {128, 168, 0, 3}, {1024, 64, 0, 1}, {256, 32, 56 << 10, 3}};

START_TEST(registers_and_shared_memory_limit_the_blocks) {
    Grid grid = grid_of("", 1, occupancies[_i].threads);
    grid.shared_bytes = occupancies[_i].shared_bytes;
    ck_assert_int_eq(bound_of(grid, occupancies[_i].registers).resident_blocks,
                     occupancies[_i].blocks);
}

#define READ_A_PACK                                                                     \
    "mov.u32 %r1, %ctaid.x; mad.lo.s32 %r2, %r1, 256, %r0; mul.wide.u32 %rd1, %r2, 16;" \
    "add.s64 %rd2, %rd0, %rd1; ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%rd2];"

// An H200 reads 1 GiB in 253 us. Its 132 multiprocessors each take 16 exponentials in a cycle
// of 1.98 GHz.
START_TEST(the_busiest_unit_binds) {
    Bound b = bound_of(grid_of(READ_A_PACK, 1 << 18, 256), 32);
    ck_assert_int_eq(b.binds, LIMIT_MEMORY);
    ck_assert_double_eq_tol(b.limits[LIMIT_MEMORY], 253e-6, 1e-6);
    b = bound_of(
        grid_of(repeated(READ_A_PACK, "ex2.approx.ftz.f32 %%f%1$d0, %%f0;", 32, ""), 1 << 18, 256),
        32);
    ck_assert_int_eq(b.binds, PIPE_SPECIAL);
    ck_assert_double_eq_tol(b.limits[PIPE_SPECIAL], 0x1p26 * 32 / (132 * 16 * 1.98e9), 1e-6);
}

static const struct {
    const char *body, *fault;
} faults[] = {
    {"ld.global.f32 %f0, [%rd0+2];", "misaligned"},
    {"ld.shared.f32 %f0, [tile+8192];", "outside"},
    {"barrier.cluster.wait;", "never passed"},
};

START_TEST(a_fault_is_named) {
    Grid grid = grid_of(faults[_i].body, 1, 32);
    assert_contains(bound_of_launch(arch_find(test_arena, "sm_90"), &grid, &(Bound){0}),
                    faults[_i].fault);
}

// The first f32 gives the upper byte. They are 1 and infinity, and -448 and 2^-9.
static const struct {
    const char *opcode;
    uint64_t operands[4], result;
} conversions[] = {
    {"cvt.rn.satfinite.e4m3x2.f32", {0x3F800000, 0x7F800000}, 0x387E},
    {"cvt.rn.satfinite.e5m2x2.f32", {0x3F800000, 0x7F800000}, 0x3C7B},
    {"cvt.rn.f16x2.e4m3x2", {0xFE01}, 0xDF001800},
};

START_TEST(fp8_is_converted_in_pairs) {
    Grid grid = grid_of(format("%s %%r1, %%r2;", conversions[_i].opcode), 1, 32);
    const Instruction *in = &grid.kernel->code.at[2];
    ck_assert_uint_eq(ptx_compute(in, conversions[_i].operands, NULL), conversions[_i].result);
    ck_assert_int_eq(in->uses[PIPE_ANY], 1);
}

START_TEST(a_pair_of_fp8_is_widened_once) {
    Grid grid = grid_of(
        "cvt.u16.u32 %rs0, %r0; cvt.rn.f16x2.e4m3x2 %r1, %rs0; cvt.rn.f16x2.e4m3x2 %r2, %rs0;", 1,
        32);
    ck_assert_int_eq(grid.kernel->code.at[3].uses[PIPE_ANY], 1);
    ck_assert_int_eq(grid.kernel->code.at[4].uses[PIPE_ANY], 0);
}

START_TEST(an_unknown_instruction_is_named) {
    ck_assert_str_eq(ptx_parse(test_arena, ".entry k() { wgmma.fence.sync.aligned; ret; }", "k",
                               &(PtxKernel){0}),
                     "wgmma.fence.sync.aligned");
}

void add_tests(TCase *tests) {
    add_table_test(tests, an_access_has_its_sectors_and_conflicts, accesses);
    tcase_add_test(tests, lanes_that_part_meet_again);
    add_table_test(tests, registers_and_shared_memory_limit_the_blocks, occupancies);
    tcase_add_test(tests, the_busiest_unit_binds);
    add_table_test(tests, a_fault_is_named, faults);
    add_table_test(tests, fp8_is_converted_in_pairs, conversions);
    tcase_add_test(tests, a_pair_of_fp8_is_widened_once);
    tcase_add_test(tests, an_unknown_instruction_is_named);
}
