// The figures that planners choose by. Unless its comment says more, any positive value gives
// right results. The limits that accuracy needs are in lower/accuracy.h, and those of the hardware
// in plan/arch.c.
//
// FIGURE(name, values) makes a member of Tuning, and gives its value on each kind of machine:
//
//   CPUS(avx512, avx2, neon, generic)   GPUS(nvidia, amd)   BOTH(any CPU, any GPU)
//   CPU(any CPU)                        GPU(any GPU)
//
// A cost is in additions, as ir_cost counts them. A row is the window of one output.

// clang-format off

// ---- A CPU's caches ----

FIGURE(line_bytes,  CPU(64))
FIGURE(l1_bytes,    CPUS(32 * KiB, 32 * KiB, 32 * KiB, 32 * KiB))
FIGURE(l1_ways,     CPU(8))
FIGURE(l2_bytes,    CPUS(512 * KiB, 512 * KiB, 512 * KiB, 512 * KiB))
// One core's share of the last cache. A larger input is prefetched as if from memory, and an
// output of this size is written with non-temporal stores.
FIGURE(l3_bytes,    CPUS(4 * MiB, 6 * MiB, 4 * MiB, 4 * MiB))
// A row that is not whole cache lines must be this long for non-temporal stores to pay.
FIGURE(streamed_row_bytes, CPU(2 * KiB))
// With more input rows than this, a loop is bound by its loads, and 4K aliasing is not tested for.
FIGURE(aliasing_loads, CPU(9))
// The rows of a register tile that keep its stores clear of the next tile's loads.
FIGURE(aliasing_free_rows, CPU(7))

// ---- Prefetching on a CPU. Distances are in bytes unless they say otherwise. ----

// A reduction of no more elements than this is taken to be in the cache, and has no prefetches.
FIGURE(cached_elements, CPU(32 * KiB))
// A one-pass reduction whose step costs no more than this is left to the hardware's prefetcher.
FIGURE(unprefetched_step, CPUS(-1, 3, 3, 3))
FIGURE(reduce_read_ahead, CPU(4 * KiB))
FIGURE(sweep_read_ahead, CPU(2 * KiB))
FIGURE(write_ahead, CPUS(1 * KiB, 3 * KiB, 1 * KiB, 1 * KiB))
// Added to those for a tensor that comes from memory. With 0, a sweep fetches even that into the L1.
FIGURE(memory_ahead, CPUS(4 * KiB, 0, 4 * KiB, 4 * KiB))
FIGURE(register_tile_ahead, CPU(128))
// A row of at most so many of those distances prefetches the next task's row instead.
FIGURE(register_tile_near, CPU(8))
// In rows.
FIGURE(tile_rows_ahead, CPU(8))
// For a sliding window over wide rows.
FIGURE(sliding_ahead, CPU(256))
// A sweep prefetches across rows only if it has this many, as the last row's prefetches are wasted.
FIGURE(sweep_prefetch_rows, CPU(8))
// The most prefetches in a step of a sweep, and the most loads that are searched for them.
FIGURE(sweep_prefetches, CPU(12))
FIGURE(sweep_prefetch_loads, CPU(512))

// ---- Threads on a CPU ----

// The vector operations that take as long as waking threads does.
FIGURE(threaded_work, CPU(24000))
// With this many tasks, threads never share a row.
FIGURE(many_tasks, CPU(64))
// Nor do they with this many tiles, if the columns have at most `medium_column` rows.
FIGURE(some_tasks, CPU(4))
FIGURE(medium_column, CPU(512))
// A split row has at most so many parts, each of at least so many elements.
FIGURE(most_splits, CPU(64))
FIGURE(split_elements, CPU(8 * KiB))
// The parts that a split tile leaves room for on the stack.
FIGURE(tile_splits, CPU(4))
// The parts of a split window whose length varies.
FIGURE(ragged_splits, CPU(8))
// A fold down the columns of a reduce has about so many parts, each of at least so many rows.
FIGURE(row_parts, CPU(32))
FIGURE(fewest_part_rows, CPU(8))
// The elements that a sweep folds into one partial result.
FIGURE(swept_part, CPU(8 * KiB))
// The input that two nests take at a time, if they take turns.
FIGURE(row_block_bytes, CPU(16 * KiB))

// ---- Any kernel on a CPU ----

// A kernel of at most so many operations has variants for channels of 1 and 3, and a global pool.
FIGURE(specialised_size, CPU(64))
// The shortest window for which a reduction has such a variant.
FIGURE(specialised_row, CPU(13))

// ---- Reductions on a CPU ----

// From this many elements, var and logsumexp take one pass, as a second would go back to memory.
FIGURE(one_pass_window, CPU(512 * KiB))
// The longest row of free size whose costly values are kept on the stack.
FIGURE(kept_elements, CPU(8 * KiB))
// Results that cost more are computed in at most two registers per value, so as not to spill.
FIGURE(light_results, CPU(32))
// A step that costs no more has `most_unroll` accumulators; up to `heavy_step`, two; and then one.
FIGURE(light_step, CPU(12))
FIGURE(heavy_step, CPU(48))
FIGURE(most_unroll, CPU(4))
// Once an element may beat the best so far, so many steps are folded before skipping resumes.
FIGURE(screened_part_steps, CPU(24))
// The vectors in a row from which peeling its start, to align the stores, pays.
FIGURE(aligned_row_vectors, CPU(16))
// The fewest lanes that an inner reduction narrows to for short rows.
FIGURE(fewest_inner_lanes, CPU(4))
// Rows of at most this fixed length are reduced side by side, although they are contiguous.
FIGURE(tiny_row, CPU(4))
// A fold with a large join avoids it by making outputs the lanes, unless a row has this many elements
// for each output; counting at most `joined_columns` outputs.
FIGURE(joined_row, CPU(128))
FIGURE(joined_columns, CPU(32))

// A batch: the input that goes through a pass together, and the fewest rows worth batching.
FIGURE(batch_bytes, CPU(16 * KiB))
FIGURE(batch_rows, CPU(8))
// A one-pass batch with a step this cheap, of rows under a vector, takes half as many lanes.
FIGURE(batch_light_step, CPU(4))
// A batch's loop over its rows is unrolled if they are this short, and cost this little together.
FIGURE(batch_unrolled_steps, CPU(32))
FIGURE(batch_unrolled_cost, CPU(256))
// A batch or register tile is left out if sweeps already take all windows of this length.
FIGURE(swept_window, CPU(4))

// A tile: its width, and the rows that are folded in registers before its states are stored.
FIGURE(tile_bytes, CPU(4 * KiB))
FIGURE(tile_group_rows, CPU(8))
// Columns of at most this many rows stay in the cache between passes, in a tile of at most so many
// elements and columns.
FIGURE(short_column, CPU(96))
FIGURE(short_tile_elements, CPU(6 * KiB))
FIGURE(short_tile_columns, CPU(128))
// With fewer columns than this, lanes across them are mostly idle.
FIGURE(few_columns, CPU(8))
// Rows of a narrow tile are interleaved up to this many vectors, if that leaves so many steps.
FIGURE(interleaved_vectors, CPU(8))
FIGURE(interleaved_steps, CPU(24))

// Small items are transposed if their rows fill at most so many quarters of a vector: where those
// are folded, and where they are kept. The kernel has at most so many operations, and a tile takes
// so many bytes if its items allow.
FIGURE(transposed_row_quarters, CPU(6))
FIGURE(transposed_column_quarters, CPU(3))
FIGURE(transposed_size, CPU(256))
FIGURE(transposed_tile_bytes, CPU(12 * KiB))
// A window of at least so many runs, each of at most so many elements, goes in a tile.
FIGURE(grouped_rows, CPU(128))
FIGURE(grouped_run, CPU(64))
// The most rows of a register tile: with one pass; with several; with several that share a costly
// value; and, whatever those say, with under `few_columns` columns.
FIGURE(register_tile_rows, CPU(16))
FIGURE(register_tile_rows_reread, CPUS(64, 32, 32, 32))
FIGURE(register_tile_rows_kept, CPUS(96, 32, 32, 32))
FIGURE(register_tile_rows_narrow, CPU(32))
// With more rows than this, a light step has two accumulators.
FIGURE(register_tile_unroll_rows, CPU(8))

// ---- Stencils, pools and elementwise kernels on a CPU ----

// The columns of a strip: at most; and if a tensor is read across its rows.
FIGURE(strip_columns, CPU(8192))
FIGURE(transposed_strip_columns, CPU(256))
// What is transposed of each of an input's rows at a time.
FIGURE(transposed_block_bytes, CPU(64))
// How many of those ahead it is prefetched. The next is not enough, as most straddle two lines.
FIGURE(transposed_blocks_ahead, CPU(2))
// A 3-D stencil takes bands of rows so that this many planes of one fit in the L2.
FIGURE(live_planes, CPUS(12, 3, 12, 12))
FIGURE(fewest_band_rows, CPU(8))
// The rows that a line buffer may reach above or below its reader's.
FIGURE(ring_rows, CPU(64))
// Stages that add at most so many operations are inlined in a fallback, and sooner than have strips
// narrower than 64 columns.
FIGURE(inlined_operations, CPU(4096))
// What a window may cost when it is unrolled.
FIGURE(unrolled_cost, CPU(256))
// A window in several dims that is this long, with a large stride, is reduced along its length.
FIGURE(strided_window, CPU(8))
// With small dims written out: the most elements of a window, and the most operations in all.
FIGURE(written_out_window, CPU(25))
FIGURE(written_out_size, CPU(1024))
// In place of `chained_steps`, as little else can overlap with a step that is so long.
FIGURE(written_out_chain, CPU(3))
// A step with more stores than this neither aligns, delays nor streams them.
FIGURE(many_stores, CPU(4))
// A value that all rows share is computed once for a strip if it costs this much.
FIGURE(column_value_cost, CPU(6))
// A row's edges take the interior's lanes, but in at most so many registers per value, as they spill.
FIGURE(edge_registers, CPU(4))
// A row of at most this many vectors is unrolled.
FIGURE(short_row_vectors, CPU(4))
// A row of this many vectors has its stores aligned; or of the second, above `many_loads` loads.
FIGURE(long_row_vectors, CPU(8))
FIGURE(long_row_vectors_loaded, CPU(2))
FIGURE(many_loads, CPU(12))
// A step that costs no more has two loops, with and without non-temporal stores, and so no test.
FIGURE(unswitched_step, CPUS(-1, 32, 32, 32))
// The last line buffer is filled in the outputs' loop if at most so many rows need a loop apart.
FIGURE(fused_warm_up, CPU(12))

// The widest row that a sliding window takes: of pixels; with taps across planes; with a stride,
// or windows across planes; and with a stride of 1 in one plane.
FIGURE(sliding_pixel_bytes, CPU(63))
FIGURE(sliding_3d_bytes, CPU(128))
FIGURE(sliding_narrow_bytes, CPU(256))
FIGURE(sliding_wide_bytes, CPU(1 * KiB))
// In place of sliding_wide_bytes, if each byte is a lane.
FIGURE(sliding_byte_lanes, CPUS(1 * KiB, 2 * KiB, 1 * KiB, 1 * KiB))
// With vectors shorter than a cache line, neither takes a row that is a multiple of this.
FIGURE(sliding_conflict_bytes, CPU(512))
// With this many weights in two dims it takes any row, to keep them in registers.
FIGURE(sliding_weights, CPU(20))
// Its limits: copies of an element, their cost together, and a step's cost once rows share work.
FIGURE(sliding_copies, CPU(256))
FIGURE(sliding_unrolled_cost, CPU(2048))
FIGURE(sliding_step_cost, CPU(256))
// A step that costs no more has a second loop, for the rows that no boundary affects.
FIGURE(sliding_middle_cost, CPU(48))
FIGURE(fewest_sliding_lanes, CPU(8))
// A band has this many bytes of outputs, so that the next vector of columns finds it in the L1; but
// at least this many rows for each that only warms up.
FIGURE(sliding_band_bytes, CPU(2 * KiB))
FIGURE(sliding_band_rows, CPU(8))

// ---- Running windows on a CPU ----

// The length from which a window runs. A fixed sum, product, maximum or minimum can be folded in
// segments, so it must be longer: down the rows, and along them. Any other fold cannot be taken one
// dim at a time, so with two windows it may be shorter, though no shorter than its state.
FIGURE(running_window, CPU(8))
FIGURE(running_fixed_rows, CPU(24))
FIGURE(running_fixed_columns, CPU(64))
FIGURE(running_side, CPU(5))
// Windows must be so many times longer if there are two, and their lanes must be gathered.
FIGURE(running_gather_factor, CPU(3))
// The most operations in the kernel.
FIGURE(running_size, CPU(512))
// Up to so many channels are merged with the columns, unless they are fixed and windows are two.
FIGURE(running_channels, CPU(4))
// With fewer columns than this, a window down the rows is scanned as if it were along them.
FIGURE(running_columns, CPU(3))
// The rows of a chunk, while a block has few enough chunks; and how many rows ahead it prefetches.
FIGURE(running_chunk_rows, CPU(24))
FIGURE(running_rows_ahead, CPU(4))
// A strip of fewer halos than this is too narrow, if the output can hold a whole row instead.
FIGURE(running_strip_halos, CPU(4))
// Along a row: the states that are scanned before any is written; and what a window may cost if it
// is folded plainly instead.
FIGURE(running_span_bytes, CPU(8 * KiB))
FIGURE(running_direct_steps, CPU(18))
// A plan warns of a window that does not run if so many outputs may read each element.
FIGURE(costly_window, CPU(128))

// ---- Scans and ranks on a CPU ----

// The most columns that are scanned together, and the fewest that are worth being the lanes of a
// light step.
FIGURE(scan_strip, CPU(4 * KiB))
FIGURE(fewest_scanned_columns, CPU(6))
// The most values of a column that are kept beside its states.
FIGURE(scan_column_values, CPU(4))
// A light step scans a shorter row an element at a time.
FIGURE(shortest_shared_scan, CPU(12))
// The most threads that can rank at once.
FIGURE(rank_slots, CPU(64))
// The fewest outputs of a tile: along its only window, and along each of several.
FIGURE(rank_tile_run, CPU(256))
FIGURE(rank_tile_side, CPU(16))
// And along each side of a tile of histograms.
FIGURE(histogram_tile, CPU(64))

// ---- Both targets ----

// The most values that a sliding window carries from one row to the next.
FIGURE(most_carried, BOTH(24, 40))
// The steps of an unrolled window that wait for one another, before another chain is begun.
FIGURE(chained_steps, BOTH(8, 8))
// Up to this many channels are merged with the columns, to fill vectors.
FIGURE(merged_channels, BOTH(32, 15))

// Between passes, a value is kept if it costs more than a store and two loads of it: to and from
// the stack on a CPU, and in registers on a GPU, where the store stands for their scarcity.
FIGURE(pass_store_cost, BOTH(7, 11))
FIGURE(pass_load_cost, BOTH(1, 0))

// A stage is stored if that saves more than its store, with the loop or barrier around it, and its
// loads: in a line buffer on a CPU, and in shared memory on a GPU.
FIGURE(stage_store_cost, BOTH(5, 4))
FIGURE(stage_load_cost, BOTH(1, 1))
// The store's cost for a tapped let. It is higher, as inlined copies share many of their loads.
FIGURE(let_store_cost, BOTH(12, 4))
// A window's element is stored if it costs this much. On a GPU even a load from memory is.
FIGURE(cheapest_element, BOTH(12, 1))
// From this many rows, storing a window's other dims' fold beats folding them again for each row.
FIGURE(tall_window, BOTH(7, 2))
// From this many elements, a window is folded in segments, each of `segment_radix` shorter ones,
// until it takes at most `most_segments` of the longest.
FIGURE(long_window, BOTH(12, 20))
FIGURE(segment_radix, BOTH(4, 4))
FIGURE(most_segments, BOTH(6, 8))
// A load whose lanes are too far apart to be shuffled.
FIGURE(gather_cost, BOTH(10, 1))

// ---- A program's chains ----

// The rings of one thread of a CPU, which should fit its L2; and of one block of a GPU.
FIGURE(ring_bytes, CPUS(704 * KiB, 384 * KiB, 384 * KiB, 384 * KiB))
FIGURE(shared_ring_bytes, GPU(74 * KiB))
// The most steps in a pass, unless a schedule asks for more; and the most rows in a turn. Six give
// the commonest stencils rings of eight, which a mask indexes.
FIGURE(most_fused_steps, BOTH(24, 8))
FIGURE(turn_rows, BOTH(6, 6))
// A repeat is fused once its steps in turn would move this share of what one fused pass does.
FIGURE(pass_percent, BOTH(300, 125))
// A grid with shorter rows is not fused.
FIGURE(fused_row, GPU(32))
// A callee's stages reach at most so many rows, and add at most so many operations if they are
// inlined. Its windows are unrolled, at up to this cost.
FIGURE(chain_stage_rows, BOTH(64, 16))
FIGURE(chain_inlined, BOTH(2048, 1024))
FIGURE(chain_unrolled_cost, BOTH(256, 256))
// Moving a vector to or from memory, in additions; and on a GPU, a byte for one thread.
FIGURE(memory_vector_cost, CPU(20))
FIGURE(memory_byte_cost, GPU(6))
// Of the shorter of computing and moving, how much is not hidden behind the longer.
FIGURE(exposed_percent, BOTH(100, 25))
// Calls that move less than this together are in the cache already, and run in turn.
FIGURE(fused_bytes, BOTH(4 * MiB, 64 * MiB))
// A CPU's repeat gains sooner if its rows are long, as its steps also share the waking of threads.
// Beyond the caches, it gains on short rows too.
FIGURE(cached_step_bytes, CPU(512 * KiB))
FIGURE(cached_row_bytes, CPUS(512, 896, 512, 512))
FIGURE(uncached_step_bytes, CPU(32 * MiB))
FIGURE(uncached_row_bytes, CPU(256))
// A strip's row: in a chain that streams rows, and in one that streams planes.
FIGURE(chain_strip_bytes, CPU(4 * KiB))
FIGURE(plane_strip_bytes, CPU(2 * KiB))
// The rows of a link whose taps are slid out of aligned vectors; 0 unless the arch has `across_two`.
FIGURE(slid_rows, CPUS(6, 0, 0, 0))
// The threads that the workspace has rings for.
FIGURE(fewest_slots, CPU(8))
FIGURE(most_slots, CPU(256))
// The positions in a row of a block's rings; the blocks that a multiprocessor should get; and what
// a link costs a thread at each turn, besides its rows.
FIGURE(chain_tile_points, GPU(2048))
FIGURE(chain_blocks, GPU(6))
FIGURE(chain_turn_cost, GPU(100))
// Rings in registers: how many they may take; the operations of all their steps together; and the
// warps that a multiprocessor should get.
FIGURE(ring_registers, GPU(96))
FIGURE(unrolled_steps_size, GPU(8 * KiB))
FIGURE(chain_warps, GPU(32))

// ---- Any kernel on a GPU ----

// A power of two from 64 to 1024, as is `small_block_size`.
FIGURE(block_size, GPUS(256, 256))
// The threads that a multiprocessor holds; those that saturate memory; and those that ptxas must
// leave registers for, which gives each up to 128.
FIGURE(resident_threads, GPUS(2048, 2048))
FIGURE(busy_threads, GPUS(1024, 1024))
FIGURE(fewest_resident_threads, GPU(512))
// The accumulators of all of a thread's outputs.
FIGURE(thread_state_bytes, GPU(192))

// ---- Reductions on a GPU ----

// Of a row, per thread: what stays in registers between passes, and what is in flight if streamed.
FIGURE(held_bytes, GPU(128))
FIGURE(in_flight_bytes, GPU(64))
// A thread's batch of loads is unrolled, so it has at most so many packs and elements.
FIGURE(batch_packs, GPU(8))
FIGURE(batch_elements, GPU(64))
// Lanes share a row until each has this many packs.
FIGURE(lane_packs, GPU(4))
// The block for teams within a warp, and the smallest that holds a row.
FIGURE(small_block_size, GPU(128))
// Longer rows are held in shared memory, on a GPU that has this much for a block. So many blocks
// on a multiprocessor keep it busy, as one loads while the others compute; and a block has so many
// tiles of columns side by side.
FIGURE(stashing_shared_bytes, GPU(160 * KiB))
FIGURE(stashing_blocks, GPU(3))
FIGURE(stashed_tiles, GPU(4))
// The elements of a batch that is read from there.
FIGURE(stashed_batch, GPU(16))
// Up to this many packs, a row of odd length is read singly, as aligning it costs more.
FIGURE(unaligned_row_packs, GPU(16))
// So is a row made of runs that have fewer packs than this.
FIGURE(short_run_packs, GPU(4))
// Few rows or columns of more elements than these are split, which takes more launches.
FIGURE(split_row, GPU(32 * KiB))
FIGURE(split_column, GPU(256))
// The tiles per multiprocessor that count as few.
FIGURE(split_tiles, GPU(64))
// A column is shared until each thread has this many elements.
FIGURE(column_share, GPU(32))
// The tiles that stay side by side in a block that holds its columns: one cache line.
FIGURE(held_tiles, GPU(8))
// The most outputs in a tile with several passes, each of which has its own code for every join.
FIGURE(reread_tile_width, GPU(4))
// The same where its rows are not aligned.
FIGURE(unaligned_tile_width, GPU(4))

// With a fold down the columns: the bytes in each thread's registers, for rows that are too long for
// `held_bytes`; and the fewest rows in a part.
FIGURE(long_held_bytes, GPU(320))
FIGURE(team_part_rows, GPU(4))

// ---- Scans and ranks on a GPU ----

// The registers for a thread's elements and the states of its runs; and those in a row that is split.
FIGURE(scan_registers, GPU(24))
FIGURE(split_scan_registers, GPU(48))
// The most runs that a thread takes at a time. A column that is no longer is one thread's.
FIGURE(scan_runs, GPU(16))
// So is a row of at most this many elements.
FIGURE(short_scan, GPU(4))
// The most neighbouring columns that a block scans, and its threads. Both are powers of two; the
// first is at most a warp, and a quarter of the second.
FIGURE(scanned_columns, GPU(32))
FIGURE(scanned_columns_block, GPU(512))
// A row is split if it has so many tiles, and there are no more threads for each multiprocessor.
FIGURE(fewest_scan_tiles, GPU(3))
FIGURE(scanning_threads, GPU(768))
// The states of a group that one thread has, unless a warp would then be too few.
FIGURE(scan_members, GPU(4))
// Other groups than a recurrence's are fused if they have at most so many steps, or so many states.
FIGURE(ordered_scan_steps, GPU(256))
FIGURE(ordered_scan_states, GPU(64 * KiB))
// The fewest elements that a block sorts at a time; a power of two.
FIGURE(ranked_tile, GPU(1024))
// The shortest row that is narrowed before it is sorted, and the shortest chunk of one.
FIGURE(selected_row, GPU(1025))
FIGURE(selected_chunk, GPU(8 * KiB))
// A row is selected from by one block, unless it has this many times as many elements as there are rows.
FIGURE(selected_alone, GPU(128 * KiB))

// ---- Stencils, pools and elementwise kernels on a GPU ----

// The elements that an item of a map needs, to have partial results of its own.
FIGURE(smallest_folded_item, GPU(4 * KiB))
// A patch unrolls a window of at most so many elements, and so many nodes in all.
FIGURE(patch_window, GPU(49))
FIGURE(patch_unrolled_nodes, GPU(32 * KiB))
// A patch of several outputs has at most so many nodes, and registers of loaded and carried values.
FIGURE(patch_nodes, GPU(900))
FIGURE(patch_registers, GPU(88))
// The bytes that memory moves for one multiprocessor in a cycle. A patch's work is the time of its
// instructions or accesses, as a share of the time of its bytes.
FIGURE(bytes_per_cycle, GPU(16))
// Up to this share, a plain patch that does not slide is kept.
FIGURE(plain_work_percent, GPU(68))
// Shapes are compared as if none had less work than this; and as if it were doubled by so many
// registers, or by moving so few bytes in a step.
FIGURE(hidden_work_percent, GPU(50))
FIGURE(doubling_registers, GPU(400))
FIGURE(doubling_bytes, GPU(4))
// Past this, a large window is left to tiles.
FIGURE(worst_work_percent, GPU(800))
// The limits of a patch that is searched for: a window's elements, if it stays whole and if it is
// separated; operations before they are shared, and nodes after; registers; and rows along a second
// dim.
FIGURE(large_patch_window, GPU(256))
FIGURE(separated_patch_window, GPU(1024))
FIGURE(tried_patch_nodes, GPU(12 * KiB))
FIGURE(heavy_patch_nodes, GPU(2400))
FIGURE(heavy_patch_registers, GPUS(168, 150))
FIGURE(patch_rows, GPU(4))
// The threads along the innermost dim of a transpose's block.
FIGURE(transposing_block_columns, GPU(8))
// If one output has more nodes than this, neither a patch nor a sliding window is tried.
FIGURE(huge_output_nodes, GPU(7200))
// Without wide loads a thread takes this many outputs, to have as many bytes in flight; but at most
// so many loads, each of which has an address.
FIGURE(spread_outputs, GPU(4))
FIGURE(spread_loads, GPU(40))
// They are spread along a loop that is long enough for this many threads.
FIGURE(spread_threads, GPU(32))
// The rows that a thread slides over: at least twice what it carries per output, within the first
// two; and at most the last.
FIGURE(fewest_sliding_rows, GPU(4))
FIGURE(enough_sliding_rows, GPU(16))
FIGURE(most_sliding_rows, GPU(64))
// The threads along the innermost dim of a 3-D stencil's block, with wide loads and without.
FIGURE(wide_block_columns, GPU(16))
FIGURE(spread_block_columns, GPU(32))

// A tile in shared memory: its points, at most and at least; the outputs of a thread, which share
// what they read; and the most stages.
FIGURE(most_tile_points, GPU(2048))
FIGURE(fewest_tile_points, GPU(128))
FIGURE(tile_thread_rows, GPU(4))
FIGURE(tile_stages, GPU(128))
// The elements of a window that it unrolls.
FIGURE(tile_unrolled_window, GPU(64))
// A tile is used for a chain of small stages if that is this many times cheaper than a patch.
FIGURE(tile_gain, GPU(3))

// A block shares each window of this many elements, if there are at most `resident_threads` / the
// second figure outputs per multiprocessor: where memory runs along a window, and across windows.
FIGURE(block_window_along, GPU(1024))
FIGURE(block_window_along_threads, GPU(128))
FIGURE(block_window_across, GPU(64))
FIGURE(block_window_across_threads, GPU(4))
// A warp shares each window of this many elements, if windows are this far apart.
FIGURE(warp_window, GPU(32))
FIGURE(warp_window_stride, GPU(8))
// The lanes that share a window in the warp tier, where memory runs across windows: a power of two
// from 2 to 32.
FIGURE(warp_lanes_across, GPU(4))
