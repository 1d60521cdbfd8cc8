// foldc block-header: prints <foldc/block.h>.
#include "cli/commands.h"
#include "emit/gpu/gpu.h"

void command_block_header(const Options *options) {
    fputs(gpu_block_header(options->arena), stdout);
}
