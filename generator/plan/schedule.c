#include "plan/schedule.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_CHOICE = 1 << 24 };

static const char *const tier_names[TIER_COUNT] = {"any",   "serial", "warp",
                                                   "block", "tiled",  "split"};

static const struct {
    const char *name, *form;
    int fewest, most; // factors
} keys[KEY_COUNT] = {
    [KEY_TIER] = {"tier", "serial, warp, block, tiled or split", 0, 0},
    [KEY_TILE_WIDTH] = {"tile_width", "a number", 1, 1},
    [KEY_BLOCK_SIZE] = {"block_size", "N, XxY or XxYxZ", 1, 3},
    [KEY_SIMD_WIDTH] = {"simd_width", "a number", 1, 1},
    [KEY_SPLITS] = {"splits", "a number", 1, 1},
    [KEY_BLOCK_WARPS] = {"block_warps", "MxN", 2, 2},
    [KEY_BLOCK_TILE] = {"block_tile", "MxN", 2, 2},
    [KEY_WARP_TILE] = {"warp_tile", "MxN", 2, 2},
    [KEY_THREAD_TILE] = {"thread_tile", "MxN", 2, 2},
    [KEY_FUSED_STEPS] = {"fused_steps", "0 or a number", 1, 1},
};

const char *tier_name(Tier tier) {
    return tier_names[tier];
}
const char *schedule_key_name(ScheduleKey key) {
    return keys[key].name;
}

static bool parse_tier(const char *text, Choice *choice) {
    for (int tier = TIER_SERIAL; tier < TIER_COUNT; tier++)
        if (text_equal(text, tier_names[tier])) choice->value = tier;
    return choice->value != TIER_ANY;
}

static bool parse_factors(const char *text, ScheduleKey key, Choice *choice) {
    if (key == KEY_FUSED_STEPS && text_equal(text, "0")) return true;
    choice->value = 1;
    for (int count = 1; count <= keys[key].most && isdigit((unsigned char)*text); count++) {
        char *end = NULL;
        long factor = strtol(text, &end, 10);
        if (factor < 1 || factor > MAX_CHOICE / choice->value) return false;
        choice->factors[count - 1] = (int)factor;
        choice->value *= (int)factor;
        if (*end != 'x') return !*end && count >= keys[key].fewest;
        text = end + 1;
    }
    return false;
}

// Returns the key, or KEY_COUNT once it has reported an error.
static ScheduleKey parse_setting(Arena *arena, const Setting *setting, Diag *diag, Choice *choice) {
    Strings names = {0};
    *choice = (Choice){.from = setting, .factors = {1, 1, 1}};
    for (ScheduleKey key = 0; key < KEY_COUNT; key++) {
        PUSH(arena, names, keys[key].name);
        if (!text_equal(setting->key, keys[key].name)) continue;
        if (key == KEY_TIER ? parse_tier(setting->value, choice)
                            : parse_factors(setting->value, key, choice))
            return key;
        diag_error(diag, setting->at, "'%s' takes %s%s, not '%s'", setting->key, keys[key].form,
                   key == KEY_TIER ? "" : " from 1 to 16777216", setting->value);
        return KEY_COUNT;
    }
    diag_error(diag, setting->at, "'%s' is not a schedule key%s", setting->key,
               diag_suggestion(arena, setting->key, names));
    return KEY_COUNT;
}

// 0 if the setting is for another machine, and higher the more closely it names this one.
static int specificity(const char *target, const Arch *arch) {
    if (!target) return 4;
    if (text_equal(target, arch->name)) return 3;
    if (arch->target == TARGET_C) return text_equal(target, "cpu");
    return text_equal(target, target_name(arch->target)) ? 2 : text_equal(target, "gpu");
}

static bool check_target(Arena *arena, const Setting *setting, Diag *diag) {
    Strings names = {0};
    static const char *const families[] = {"cpu", "gpu", "cuda", "hip"};
    for (int i = 0; i < COUNT_OF(families); i++) PUSH(arena, names, families[i]);
    for (Target target = TARGET_C; target <= TARGET_HIP; target++) {
        Archs archs = arch_all(arena, target);
        EACH (arch, archs) PUSH(arena, names, (*arch)->name);
    }
    EACH (name, names)
        if (text_equal(*name, setting->target)) return true;
    const Arch *other = arch_find(arena, setting->target);
    if (other && other->nearest) return true;
    diag_error(diag, setting->at, "a schedule is for cpu, gpu, cuda, hip or an arch, not '%s'%s",
               setting->target, diag_suggestion(arena, setting->target, names));
    return false;
}

bool schedule_resolve(const Kernel *kernel, const Arch *arch, Settings overrides, Diag *diag,
                      Schedule *schedule) {
    Arena *arena = kernel->graph->arena;
    int best[KEY_COUNT] = {0};
    *schedule = (Schedule){0};
    for (int list = 0; list < 2; list++) {
        Settings settings = list ? overrides : kernel->settings;
        EACH (setting, settings) {
            Choice choice;
            if (setting->target && !check_target(arena, setting, diag)) return false;
            ScheduleKey key = parse_setting(arena, setting, diag, &choice);
            if (key == KEY_COUNT) return false;
            int rank = specificity(setting->target, arch);
            if (rank == 0 || rank < best[key]) continue;
            best[key] = rank;
            schedule->of[key] = choice;
        }
    }
    return true;
}

bool schedule_refuse(const Schedule *schedule, ScheduleKey key, Diag *diag, const char *rule) {
    const Setting *setting = schedule->of[key].from;
    diag_error(diag, setting->at, "%s=%s is refused: %s", setting->key, setting->value, rule);
    return false;
}

bool schedule_is_empty(const Schedule *schedule) {
    for (ScheduleKey key = 0; key < KEY_COUNT; key++)
        if (schedule->of[key].from) return false;
    return true;
}
