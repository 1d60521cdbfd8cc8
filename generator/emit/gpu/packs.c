#include "emit/gpu/packs.h"

// Whether several elements share each of its words.
static bool is_narrow(Type type, int lanes) {
    return type_size(type) < 4 && lanes * type_size(type) >= 4;
}

const char *pack_lane(Printer *printer, Type type, int lanes, const char *pack, const char *lane) {
    Arena *arena = printer->graph->arena;
    if (!is_narrow(type, lanes)) return text_format(arena, "%s.at[%s]", pack, lane);
    return text_format(arena, "%s(%s, %s)", helper_vector(printer->helpers, "lane", type, lanes),
                       pack, lane);
}

void pack_bind(Scope *scope, Node *load, int lanes, const char *pack, const char *lane) {
    Printer *printer = scope->printer;
    scope_bind(scope, load, pack_lane(printer, load->type, lanes, pack, lane));
    if (load->type != TYPE_F8E4M3 || !is_narrow(load->type, lanes)) return;
    scope_bind(scope, ir_cast(printer->graph, TYPE_F32, load),
               text_format(printer->graph->arena, "%s(%s, %s)",
                           helper_vector(printer->helpers, "wide_lane", load->type, lanes), pack,
                           lane));
}

Result result_declare(Scope *scope, const Tensor *tensor, Type type, int lanes, Nodes values) {
    Helpers *helpers = scope->printer->helpers;
    Arena *arena = scope->lines.arena;
    const char *name = print_name(scope->printer, tensor->name);
    if (!is_narrow(type, lanes)) {
        scope_line(scope, "%s %s;", helper_vector(helpers, "type", type, lanes), name);
        return (Result){text_concat(arena, name, ".at"), name, false};
    }
    bool rounds = type_is_minifloat(type);
    EACH (value, values) rounds &= (*value)->op == OP_CAST && (*value)->args[0]->type == TYPE_F32;
    scope_line(scope, "%s %s[%d];", rounds ? "float" : print_type(type), name, lanes);
    const char *join = helper_get(helpers, (HelperKey){"join", type, lanes, rounds, TYPE_F32});
    return (Result){name, text_format(arena, "%s(%s)", join, name), rounds};
}

Node *result_lane(Result result, Node *value) {
    return result.rounds ? value->args[0] : value;
}
