// Kernels that the quick suites run on one or two rigs, and the slow suite on the others.
#ifndef FOLDC_TESTS_EMIT_CASES_H
#define FOLDC_TESTS_EMIT_CASES_H

#include "support/rig.h"

// Each of these runs in every tier, and they are asserted to.
void assert_tiers(const Rig *rig);
// Each boundary under taps and windows, and each option of a window.
void assert_boundaries(const Rig *rig);
void assert_windows(const Rig *rig);
// Integers that only just fit, or only just do not fit, in narrower lanes.
void assert_narrow_lanes(const Rig *rig);
// Tapped lets, and windows over them, that are stored or inlined; and pools that share stages.
void assert_stages(const Rig *rig);
// Shapes that have loops of their own.
void assert_long_windows(const Rig *rig);
void assert_running_windows(const Rig *rig);
void assert_gathers(const Rig *rig);
void assert_packed_elements(const Rig *rig);
void assert_narrow_rows(const Rig *rig);
void assert_few_columns(const Rig *rig);
void assert_column_passes(const Rig *rig);
void assert_short_runs(const Rig *rig);
// Sizes at which the planner itself splits, tiles, keeps values, streams and wakes threads.
void assert_large_calls(const Rig *rig);
// Kernels in which names that C, C++, CUDA or the generated code could claim take every role.
Cases awkward_names(void);

#endif
