// foldc cache: where libfoldc keeps compiled kernels, and how much it holds.
#include "cli/commands.h"
#include "foldc.h"
#include "survey.h"

#include <inttypes.h>

void command_cache(const Options *o) {
    CacheFacts cache = {0};
    if ((o->clear ? rt_clear_cache() : rt_survey_cache(&cache)) != FOLDC_OK)
        diag_error(o->diag, NOWHERE, "%s", foldc_error());
    else if (!o->clear)
        printf("%s\n%" PRId64 " %s, %.1f MiB of at most %.1f MiB\n", cache.folder, cache.entries,
               cache.entries == 1 ? "entry" : "entries", (double)cache.bytes / 0x1p20,
               (double)cache.limit / 0x1p20);
}
