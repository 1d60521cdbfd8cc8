// What the two forms of foldc bench share: one times a device, and one bounds a simulated card.
#ifndef FOLDC_CLI_BENCH_H
#define FOLDC_CLI_BENCH_H

#include "cli/binding.h"

void bench_bound(const Options *options);
// Leaves the object open.
void bench_print_json(const Options *options, const Kernel *kernel, const char *arch,
                      const Call *call, double seconds, double copy_seconds);

#endif
