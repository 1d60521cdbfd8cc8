#include "cli/options.h"

#include "util/file.h"

#include <getopt.h>
#include <stdlib.h>

enum { OPERAND = 1 }; // what getopt_long returns for a word that is no option
enum {
    ARCH = 256,
    TARGET,
    HEADER,
    JIT,
    NAME,
    PREFIX,
    DEVICE,
    JSON,
    DUMP,
    BUDGET,
    CLEAR,
    REPORT,
    VERSION
};

static const struct {
    int code;
    const char *name; // null for a short option
    int has_value;
    unsigned group; // 0 for every command
} table[] = {
    {'k', NULL, 1, TAKES_SPEC},          {'D', NULL, 1, TAKES_SPEC},
    {'S', NULL, 1, TAKES_SPEC},          {'I', NULL, 1, TAKES_SPEC},
    {ARCH, "arch", 1, TAKES_SPEC},       {TARGET, "target", 1, TAKES_SPEC},
    {'o', NULL, 1, TAKES_OUTPUT},        {'M', NULL, 1, TAKES_BUILD},
    {HEADER, "header", 1, TAKES_BUILD},  {JIT, "jit", 0, TAKES_BUILD},
    {NAME, "name", 1, TAKES_BUILD},      {PREFIX, "prefix", 1, TAKES_BUILD},
    {DEVICE, "device", 1, TAKES_DEVICE}, {JSON, "json", 0, TAKES_JSON},
    {DUMP, "dump", 0, TAKES_DUMP},       {BUDGET, "budget", 1, TAKES_BUDGET},
    {CLEAR, "clear", 0, TAKES_CLEAR},    {REPORT, "report", 1, TAKES_REPORT},
    {VERSION, "version", 0, 0},          {'h', "help", 0, 0},
};

typedef struct {
    Options *options;
    int argc;
    char **argv;
    Strings operands;
    const char *target_from; // the option that decided the target; null while none has
} Parser;

bool options_refuse(const Options *options, const char *pattern, ...) {
    Text message = {.arena = options->arena};
    va_list values;
    va_start(values, pattern);
    text_addv(&message, pattern, values);
    va_end(values);
    diag_fail(options->diag, EXIT_USAGE, NOWHERE, "%s", text_string(&message));
    return false;
}

static bool choose_target(Parser *p, Target target, const char *option, const char *value) {
    const char *from = text_format(p->options->arena, "%s %s", option, value);
    if (p->target_from && p->options->target != target)
        return options_refuse(p->options, "%s is for the target %s, but %s is for %s", from,
                              target_name(target), p->target_from, target_name(p->options->target));
    p->options->target = target;
    p->target_from = from;
    return true;
}

static bool parse_target(Parser *p, const char *name) {
    for (Target target = TARGET_C; target <= TARGET_HIP; target++)
        if (text_equal(name, target_name(target)))
            return choose_target(p, target, "--target", name);
    return options_refuse(p->options, "--target takes c, cuda or hip, not '%s'", name);
}

static bool add_arch(Parser *p, const char *name, const char *option, const char *value) {
    Options *o = p->options;
    const Arch *wanted = arch_find(o->arena, name);
    if (!wanted) {
        Strings names = {0};
        for (Target target = TARGET_C; target <= TARGET_HIP; target++) {
            Archs all = arch_all(o->arena, target);
            EACH (arch, all) PUSH(o->arena, names, (*arch)->name);
        }
        return options_refuse(
            o, "'%s' is not an arch; there are native, %s, and any other sm_NN or gfxNNN", name,
            text_join(o->arena, names, ", "));
    }
    if (!choose_target(p, wanted->target, option, value)) return false;
    archs_insert(o->arena, &o->archs, wanted);
    return true;
}

static bool parse_archs(Parser *p, const char *list) {
    for (;; list++) {
        const char *name = text_slice(p->options->arena, list, strcspn(list, ","));
        if (!add_arch(p, name, "--arch", name)) return false;
        list += strlen(name);
        if (!*list) return true;
    }
}

static bool parse_device(Parser *p, const char *device) {
    static const char *const names[] = {"cpu", "cuda", "hip", "sim", "ref"};
    Options *o = p->options;
    const char *name = text_slice(o->arena, device, strcspn(device, ":"));
    const char *detail = device[strlen(name)] ? device + strlen(name) + 1 : NULL;
    bool numbered = detail && *detail && !detail[strspn(detail, "0123456789")];
    DeviceKind kind = DEVICE_CPU;
    while (kind <= DEVICE_REF && !text_equal(name, names[kind])) kind++;
    o->device = device;
    o->device_kind = kind;
    o->front.libclang_apart = kind == DEVICE_HIP;
    if (kind == DEVICE_REF && !detail) return true;
    if (kind == DEVICE_CPU && !detail) return choose_target(p, TARGET_C, "--device", device);
    if ((kind == DEVICE_CUDA || kind == DEVICE_HIP) && (!detail || numbered))
        return choose_target(p, kind == DEVICE_HIP ? TARGET_HIP : TARGET_CUDA, "--device", device);
    const Arch *simulated = kind == DEVICE_SIM && detail ? arch_find(o->arena, detail) : NULL;
    if (kind == DEVICE_SIM && detail && (!simulated || simulated->warp_size))
        return add_arch(p, detail, "--device", device);
    return options_refuse(
        o, "--device takes cpu, cuda[:N], hip[:N], sim:ARCH (of a GPU) or ref, not '%s'", device);
}

// -MD, -MP, -MN, -MF FILE and -MT TARGET reach getopt as -M with a value.
static bool parse_depfile_option(Parser *p, const char *rest) {
    Options *o = p->options;
    if (text_equal(rest, "D") || text_equal(rest, "MD")) return o->wants_depfile = true;
    if (text_equal(rest, "P")) return o->phony_headers = true;
    if (text_equal(rest, "N")) return o->plain_names = true;
    if (*rest != 'F' && *rest != 'T') return options_refuse(o, "unknown option '-M%s'", rest);
    if (!rest[1] && optind >= p->argc) return options_refuse(o, "'-M%s' needs a value", rest);
    const char *value = rest[1] ? rest + 1 : p->argv[optind++];
    if (*rest == 'T')
        PUSH(o->arena, o->depfile_targets, value);
    else
        o->depfile = value, o->wants_depfile = true;
    return true;
}

static bool is_assignment(const Options *o, const char *what, const char *text) {
    return (strchr(text, '=') && *text != '=') ||
           options_refuse(o, "%s takes NAME=VALUE, not '%s'", what, text);
}

static bool apply(Parser *p, int code, const char *value) {
    Options *o = p->options;
    char *end = NULL;
    switch (code) {
    case 'k': o->front.kernel = value; break;
    case 'o': o->output = value; break;
    case 'h': o->help = true; break;
    case 'I': PUSH(o->arena, o->front.include_paths, value); break;
    case 'D': PUSH(o->arena, o->front.definitions, value); return is_assignment(o, "-D", value);
    case 'S':
        if (!is_assignment(o, "-S", value)) return false;
        PUSH(o->arena, o->overrides,
             (Setting){.key = text_slice(o->arena, value, strcspn(value, "=")),
                       .value = strchr(value, '=') + 1});
        break;
    case 'M': return parse_depfile_option(p, value);
    case ARCH: return parse_archs(p, value);
    case TARGET: return parse_target(p, value);
    case DEVICE: return parse_device(p, value);
    case HEADER: PUSH(o->arena, o->headers, value); break;
    case NAME: o->name = value; break;
    case PREFIX: o->prefix = value; break;
    case REPORT: o->report = value; break;
    case JIT: o->jit = true; break;
    case JSON: o->json = true; break;
    case DUMP: o->dump = true; break;
    case CLEAR: o->clear = true; break;
    case VERSION: o->version = true; break;
    default:
        o->budget = strtod(value, &end);
        return (o->budget > 0 && !*end) ||
               options_refuse(o, "--budget takes a number of seconds, not '%s'", value);
    }
    return true;
}

static bool scan(Parser *p, unsigned takes) {
    Options *o = p->options;
    struct option longs[COUNT_OF(table) + 1] = {0};
    Text shorts = {.arena = o->arena};
    Strings names = {0};
    text_add(&shorts, "-:"); // operands in order, and no messages of getopt's own
    for (int i = 0; i < COUNT_OF(table); i++) {
        if (table[i].group & ~takes) continue;
        if (table[i].code < ARCH)
            text_addf(&shorts, "%c%s", table[i].code, table[i].has_value ? ":" : "");
        if (!table[i].name) continue;
        longs[names.count] =
            (struct option){table[i].name, table[i].has_value, NULL, table[i].code};
        PUSH(o->arena, names, text_format(o->arena, "--%s", table[i].name));
    }
    for (optind = 0;;) {
        int place = MAX(optind, 1), code = getopt_long(p->argc, p->argv, shorts.bytes, longs, NULL);
        if (code == -1) break;
        const char *word = p->argv[place];
        if (code == ':') return options_refuse(o, "'%s' needs a value", word);
        if (code == '?')
            return options_refuse(o, "this command has no option '%s'%s", word,
                                  diag_suggestion(o->arena, word, names));
        if (code == OPERAND)
            PUSH(o->arena, p->operands, word);
        else if (!apply(p, code, optarg ? optarg : ""))
            return false;
    }
    while (optind < p->argc) PUSH(o->arena, p->operands, p->argv[optind++]);
    return true;
}

// A suffix only gives the default, so that --jit can write CUDA into a .c file.
static bool infer_target(Parser *p) {
    static const char *const suffixes[] = {".c", ".cu", ".hip"};
    Options *o = p->options;
    for (Target target = TARGET_C; o->output && target <= TARGET_HIP; target++) {
        if (!text_equal(path_suffix(o->output), suffixes[target])) continue;
        if (!p->target_from || (text_starts(p->target_from, "--arch") && !o->jit))
            return choose_target(p, target, "-o", o->output);
    }
    return true;
}

bool options_parse(Options *options, unsigned takes, int argc, char **argv) {
    Parser p = {.options = options, .argc = argc, .argv = argv};
    options->device = "cpu";
    if (!scan(&p, takes)) return false;
    if (options->help || options->version) return true;
    EACH (operand, p.operands) {
        if (takes & TAKES_SPEC && !options->spec)
            options->spec = *operand;
        else if (!(takes & TAKES_BINDINGS))
            return options_refuse(options, "'%s' is one argument too many%s", *operand,
                                  strchr(*operand, '=') ? "; a definition takes -D" : "");
        else if (is_assignment(options, "an argument after the spec", *operand))
            PUSH(options->arena, options->bindings, *operand);
        else
            return false;
    }
    if (!(takes & TAKES_SPEC)) return true;
    if (!options->spec) return options_refuse(options, "no spec is named; try 'foldc --help'");
    options->front.folder = path_folder(options->arena, options->spec);
    return infer_target(&p);
}
