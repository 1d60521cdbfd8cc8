// Makes a chain of calls: copies their maps into one graph, in which each variable is a field or an
// input.
#include "lower/chain.h"

#include "lower/callees.h"

// What a variable holds.
typedef struct {
    Field *field;
    const Variable *input; // else the value that this one had before the chain
} Binding;

typedef struct {
    const void *given; // a variable or a table
    const Tensor *own;
} Copy;

typedef struct {
    Chainer *chainer;
    Chain *chain;
    Kernel *kernel;
    Graph *g;
    Binding *bindings; // by the variable's id
    LIST(Actual) actuals;
    Nodes sizes; // the program's, for each of the kernel's dims
    LIST(Copy) copies;
    Text key; // each choice that is made, in turn

    const Action *call; // that is being copied
    const Map *map;
    NodeMap stages; // their fields
} Builder;

static void obstruct(Builder *b, const char *obstacle) {
    if (!b->chainer->obstacle) b->chainer->obstacle = obstacle;
}

// Equal constants along different axes are different dims, as a tensor's must be.
static const Dim *find_dim(Builder *b, Node *size, const char *name, Dims taken) {
    int id = 0;
    while (id < b->sizes.count &&
           (b->sizes.at[id] != size ||
            (ir_is_const(size) && dims_find(taken, b->kernel->dims.at[id]) >= 0)))
        id++;
    if (id == MAX_DIMS - MAX_RANK) {
        obstruct(b, "they have too many sizes");
        return b->kernel->dims.at[0];
    }
    if (id == b->sizes.count) {
        PUSH(b->g->arena, b->sizes, size);
        callee_add_dim(b->kernel, name, size);
    }
    text_addf(&b->key, " d%d=%lld", id, ir_is_const(size) ? (long long)size->value.i : -1);
    return b->kernel->dims.at[id];
}

static Dims find_dims(Builder *b, Nodes shape) {
    Dims dims = {0};
    EACH (length, shape)
        PUSH(b->g->arena, dims,
             find_dim(b, *length, (*length)->op == OP_SIZE ? (*length)->dim->name : "n", dims));
    return dims;
}

static Nodes shape_in_call(const Builder *b, Dims dims) {
    Nodes shape = {0};
    EACH (dim, dims)
        PUSH(b->g->arena, shape, action_value(b->chainer->program->graph, b->call, (*dim)->size));
    return shape;
}

static Node *find_scalar(Builder *b, Node *leaf) {
    Node *value = action_value(b->chainer->program->graph, b->call, leaf);
    if (ir_is_const(value)) {
        text_addf(&b->key, " =%llx", (unsigned long long)value->value.u);
        return ir_constant(b->g, value->type, value->value);
    }
    if (leaf->op == OP_SIZE) return find_dim(b, value, leaf->dim->name, (Dims){0})->size;
    int i = 0;
    while (i < b->actuals.count && b->actuals.at[i].value != value) i++;
    if (i == b->actuals.count) {
        callee_add_param(b->kernel, leaf->param->name, value->type);
        PUSH(b->g->arena, b->actuals, (Actual){.value = value});
    }
    text_addf(&b->key, " p%d", i);
    return b->kernel->arguments.at[i].param->passed;
}

static const Tensor *add_argument(Builder *b, const Variable *variable, TensorKind kind,
                                  Dims dims) {
    Tensor *tensor = callee_add_tensor(b->kernel, variable->name, kind, variable->type, dims);
    tensor->reads_off_position = true; // tiles read their neighbours' elements
    PUSH(b->g->arena, b->actuals,
         kind == TENSOR_IN ? (Actual){.read = variable} : (Actual){.written = variable});
    return tensor;
}

static const Tensor *known_copy(Builder *b, const void *given) {
    EACH (copy, b->copies)
        if (copy->given == given) {
            text_addf(&b->key, " t%d", (int)(copy - b->copies.at));
            return copy->own;
        }
    return NULL;
}

static const Tensor *find_input(Builder *b, const Variable *variable, Nodes shape) {
    const Tensor *own = known_copy(b, variable);
    if (!own)
        PUSH(b->g->arena, b->copies,
             (Copy){variable, own = add_argument(b, variable, TENSOR_IN, find_dims(b, shape))});
    return own;
}

static const Tensor *find_table(Builder *b, const Tensor *table) {
    const Tensor *known = known_copy(b, table);
    if (known) return known;
    Tensor *own = arena_copy(b->g->arena, table, sizeof *table);
    own->name = callee_unused_name(b->kernel, table->name);
    own->dims = find_dims(b, shape_in_call(b, table->dims));
    PUSH(b->g->arena, b->kernel->tables, own);
    PUSH(b->g->arena, b->copies, (Copy){table, own});
    return own;
}

static Field *add_field(Builder *b, const char *name, Type type, Dims dims) {
    Arena *arena = b->g->arena;
    Tensor *tensor =
        NEW(arena, (Tensor){buffer_name(arena, name, "rows", b->chain->fields.count + 1),
                            TENSOR_BUFFER, type, .dims = dims});
    PUSH(arena, b->chain->fields, NEW(arena, (Field){.tensor = tensor}));
    return LAST(b->chain->fields);
}

static Node *here(const Builder *b, const Tensor *tensor) {
    Node *positions[MAX_RANK];
    for (int axis = 0; axis < b->chain->rank; axis++)
        positions[axis] = ir_index(b->g, b->chain->axes[axis]);
    return ir_load(b->g, tensor, positions);
}

static const Tensor *find_tensor(Builder *b, const Tensor *formal) {
    if (formal->kind == TENSOR_TABLE) return find_table(b, formal);
    const Variable *read = b->call->actuals[argument_number(b->call->callee, formal)].read;
    Binding binding = b->bindings[read->id];
    if (!binding.field) return find_input(b, binding.input, shape_in_call(b, formal->dims));
    text_addf(&b->key, " %s", strchr(binding.field->tensor->name, '\''));
    return binding.field->tensor;
}

static Node *copy_node(Rewriter *rewriter, Node *node) {
    Builder *b = rewriter->context;
    Nodes positions = {0};
    switch (node->op) {
    case OP_CONST: return ir_constant(b->g, node->type, node->value);
    case OP_SIZE:
    case OP_PARAM: return find_scalar(b, node);
    case OP_INDEX: return ir_index(b->g, b->chain->axes[dims_find(b->map->dims, node->dim)]);
    case OP_LOAD:
        return ir_load(b->g, find_tensor(b, node->tensor), rewrite_all(rewriter, ir_args(node)).at);
    case OP_TAP:
        EACH (dim, b->map->dims)
            PUSH(b->g->arena, positions,
                 rewrite(rewriter, tap_position(b->call->callee->graph, node, *dim)));
        const Field *field = map_get(&b->stages, node->stage);
        return ir_cast(b->g, node->type, ir_load(b->g, field->tensor, positions.at));
    default: return NULL;
    }
}

static Link *link_new(const Builder *b, const char *title, Dims dims) {
    Link *link = NEW(b->g->arena, (Link){.title = title});
    for (int axis = 0; axis < dims.count; axis++) link->sizes[axis] = dims.at[axis]->size;
    return link;
}

// A link that reads the one before only at its own position becomes part of it, and takes those
// values from registers.
static bool join_previous(Builder *b, Link *link) {
    Graph *g = b->g;
    Link *previous = b->chain->links.count ? LAST(b->chain->links) : NULL;
    if (!previous || chain_field(b->chain, previous->stores.at->place->tensor)->is_stage ||
        memcmp((void *)previous->sizes, (void *)link->sizes, sizeof link->sizes) != 0)
        return false;
    Nodes all = ir_reach(g, stores_values(g, link->stores)), places = {0};
    EACH (store, previous->stores) PUSH(g->arena, places, store->place);
    EACH (load, all)
        EACH (place, places)
            if ((*load)->op == OP_LOAD && (*load)->tensor == (*place)->tensor && *load != *place)
                return false;
    Nodes values = ir_substitute(g, stores_values(g, link->stores), places,
                                 stores_values(g, previous->stores));
    for (int i = 0; i < values.count; i++) {
        PUSH(g->arena, previous->stores,
             (Store){link->stores.at[i].place, values.at[i], link->stores.at[i].when});
        chain_field(b->chain, link->stores.at[i].place->tensor)->link = previous;
    }
    if (previous->title != link->title)
        previous->title = text_format(g->arena, "%s and %s", previous->title, link->title);
    return true;
}

// `results` gets the field of each of the callee's outputs.
static void add_link(Builder *b, const Map *map, Field **results) {
    Graph *g = b->g;
    const Kernel *callee = b->call->callee;
    Dims dims = find_dims(b, shape_in_call(b, map->dims));
    Link *link = link_new(b, callee->title, dims);
    if (map->stage) link->title = text_format(g->arena, "a stage of %s", callee->title);
    memcpy(link->overhang, map->overhang, sizeof link->overhang);
    b->map = map;
    Rewriter rewriter = rewriter_new(g, copy_node, b);
    EACH (output, map->outputs) {
        Node *value = rewrite(&rewriter, output->value);
        Field *field = add_field(b, map->stage ? ir_label(map->stage) : output->tensor->name,
                                 map->stage ? map->type : value->type, dims);
        field->link = link;
        field->is_stage = map->stage;
        if (map->stage) map_put(&b->stages, map->stage, field);
        if (!map->stage) results[argument_number(callee, output->tensor)] = field;
        Node *place = here(b, field->tensor);
        PUSH(g->arena, link->stores,
             (Store){place, ir_cast(g, place->type, value), ir_bool(g, true)});
    }
    if (map->stage || !join_previous(b, link)) PUSH(g->arena, b->chain->links, link);
}

static void add_call(Builder *b, const Action *call) {
    const Kernel *callee = call->callee;
    Maps maps = chain_maps(b->chainer, callee);
    Field **results = NEW_ARRAY(b->g->arena, Field *, callee->arguments.count);
    b->call = call;
    b->stages = (NodeMap){.arena = b->g->arena};
    b->chain->has_windows |= callee->windows.count > 0;
    text_addf(&b->key, " %s", callee->name);
    EACH (map, maps.maps) add_link(b, map, results);
    for (int i = 0; i < callee->arguments.count; i++) {
        const Tensor *formal = callee->arguments.at[i].tensor;
        bool is_counted = !formal || formal->dims.count < b->chain->rank;
        for (int earlier = 0; earlier < i && call->actuals[i].read; earlier++)
            is_counted |= call->actuals[earlier].read == call->actuals[i].read;
        if (!is_counted) b->chain->unfused_bytes += type_size(formal->type);
        if (results[i]) b->bindings[call->actuals[i].written->id] = (Binding){.field = results[i]};
    }
}

static bool is_written(Actions actions, const Variable *variable) {
    EACH (action, actions) {
        if (action->to == variable) return true;
        for (int i = 0; action->callee && i < action->callee->arguments.count; i++)
            if (action->actuals[i].written == variable) return true;
    }
    return false;
}

static Link *copy_link(const Builder *b, const Tensor *to, const Tensor *from) {
    bool imports = to->kind == TENSOR_BUFFER;
    Link *link = link_new(b,
                          text_format(b->g->arena, "%s %s", imports ? "reading" : "writing",
                                      (imports ? from : to)->name),
                          from->dims);
    PUSH(b->g->arena, link->stores, (Store){here(b, to), here(b, from), ir_bool(b->g, true)});
    return link;
}

// Returns the field that carries the variable from step to step.
static Field *carry(Builder *b, const Variable *variable, bool is_read) {
    Dims dims = find_dims(b, variable->shape);
    Field *field =
        add_field(b, variable->name, variable->type == TYPE_BOOL ? TYPE_U8 : variable->type, dims);
    field->is_carried = true;
    b->bindings[variable->id] = (Binding){.field = field};
    if (!is_read) return field;
    field->link = copy_link(b, field->tensor, add_argument(b, variable, TENSOR_IN, dims));
    PUSH(b->g->arena, b->chain->imports, field->link);
    return field;
}

// A link that no other reads has no halo, and so can write the chain's outputs itself.
static bool is_last_to_see(const Chain *chain, const Link *link) {
    EACH (field, chain->fields)
        if ((*field)->link == link && chain_reads(chain, *field)) return false;
    return true;
}

static void add_export(Builder *b, const Variable *variable, const Field *field) {
    const Tensor *tensor = add_argument(b, variable, TENSOR_OUT, field->tensor->dims);
    text_addf(&b->key, " >%s", strchr(field->tensor->name, '\''));
    PUSH(b->g->arena, b->kernel->outputs, output_of_calls(b->g, tensor));
    if (field->is_carried || (b->chainer->exports_apart && b->chain->links.count > 1) ||
        !is_last_to_see(b->chain, field->link)) {
        PUSH(b->g->arena, b->chain->exports, copy_link(b, tensor, field->tensor));
        return;
    }
    const Store *store = field->link->stores.at;
    while (store->place->tensor != field->tensor) store++;
    PUSH(b->g->arena, field->link->stores, (Store){here(b, tensor), store->value, store->when});
}

// Last first, as a link that goes may leave an earlier one unread.
static void drop_unread_fields(Chain *chain) {
    Arena *arena = chain->call.callee->graph->arena;
    for (int i = chain->links.count - 1; i >= 0; i--) {
        Stores kept = {0};
        EACH (store, chain->links.at[i]->stores) {
            const Field *field = chain_field(chain, store->place->tensor);
            if (!field || chain_reads(chain, field)) PUSH(arena, kept, *store);
        }
        chain->links.at[i]->stores = kept;
    }
    Links links = {0};
    Fields fields = {0};
    EACH (link, chain->links)
        if ((*link)->stores.count) PUSH(arena, links, *link);
    EACH (field, chain->fields)
        if (chain_reads(chain, *field)) PUSH(arena, fields, *field);
    chain->links = links;
    chain->fields = fields;
}

// Also gives the chain its axes, and its title.
static const char *survey(Chainer *chainer, Actions actions, Chain *chain, Text *title) {
    Arena *arena = title->arena;
    EACH (action, actions) {
        if (action->kind == ACTION_REPEAT) return "it holds another repeat";
        if (!action->callee) continue;
        const char *name = action->callee->title;
        if (!action->callee->is_users) return "it starts a tensor as zeros";
        Maps maps = chain_maps(chainer, action->callee);
        if (maps.obstacle) return text_format(arena, "%s %s", name, maps.obstacle);
        text_item(title, " + ", "%s", name);
        EACH (map, maps.maps) {
            for (int axis = 0; axis < map->dims.count && !chain->axes[axis]; axis++, chain->rank++)
                chain->axes[axis] = NEW(arena, (Dim){map->dims.at[axis]->name, MAX_DIMS - 1 - axis,
                                                     .kind = DIM_UNBOUNDED});
            if (map->dims.count != chain->rank) return "the grids differ in rank";
        }
    }
    return chain->rank ? NULL : "it has no call";
}

static void finish_call(Builder *b) {
    Chain *chain = b->chain;
    chain->call.actuals = b->actuals.at;
    chain->call.sizes = NEW_ARRAY(b->g->arena, Node *, MAX_DIMS);
    chain->when = ir_bool(b->g, true);
    for (int id = 0; id < b->sizes.count; id++) {
        const Dim *dim = b->kernel->dims.at[id];
        if (dim->kind == DIM_FREE) chain->call.sizes[id] = b->sizes.at[id];
        chain->when = ir_and(b->g, chain->when, ix_at_least(b->g, dim->size, 1));
    }
    chain->key = text_string(&b->key);
}

static void add_actions(Builder *b, Actions actions, Live after, bool is_repeated) {
    Variables variables = b->chainer->program->program->variables, results = {0};
    Fields carried = {0};
    Live read = live_before(&(Action){ACTION_REPEAT, .body = actions}, live_none(after));
    EACH (each, variables) {
        b->bindings[(*each)->id].input = *each;
        if (!after.has[(*each)->id] || !is_written(actions, *each)) continue;
        PUSH(b->g->arena, results, *each);
        if (is_repeated && (*each)->shape.count != b->chain->rank)
            return obstruct(b, "the grids differ in rank");
        if (is_repeated) PUSH(b->g->arena, carried, carry(b, *each, read.has[(*each)->id]));
    }
    EACH (action, actions) {
        if (action->callee) add_call(b, action);
        if (action->from) b->bindings[action->to->id] = b->bindings[action->from->id];
    }
    for (int i = 0; i < results.count; i++) {
        Field *field = b->bindings[results.at[i]->id].field;
        if (!field)
            return obstruct(b,
                            text_format(b->g->arena, "'%s' is only renamed", results.at[i]->name));
        text_addf(&b->key, " <%s", strchr(field->tensor->name, '\''));
        if (is_repeated) carried.at[i]->source = field;
        add_export(b, results.at[i], is_repeated ? carried.at[i] : field);
    }
}

Chain *chain_new(Chainer *chainer, Actions actions, Live after, bool is_repeated) {
    const Kernel *program = chainer->program;
    Arena *arena = program->graph->arena;
    Chain *chain = NEW_ARRAY(arena, Chain, 1);
    Text title = {.arena = arena};
    if ((chainer->obstacle = survey(chainer, actions, chain, &title))) return NULL;
    const Action *first = actions.at;
    while (!first->callee) first++;
    Kernel *kernel =
        callee_new(program,
                   text_format(arena, "%d_to_%d%s", first->number, LAST(actions).number,
                               is_repeated ? "_steps" : ""),
                   is_repeated ? text_concat(arena, "steps of ", title.bytes) : title.bytes);
    Builder b = {chainer,
                 chain,
                 kernel,
                 kernel->graph,
                 NEW_ARRAY(arena, Binding, program->program->variables.count),
                 .key.arena = arena};
    kernel->has_scratch = true;
    chain->call = (Action){ACTION_CALL, .callee = kernel};
    if (is_repeated) {
        chain->steps = callee_add_param(kernel, "steps", TYPE_I32);
        PUSH(arena, b.actuals, (Actual){0});
        text_add(&b.key, "steps");
    }
    add_actions(&b, actions, after, is_repeated);
    if (!kernel->outputs.count) obstruct(&b, "it has no result");
    if (chainer->obstacle) return NULL;
    drop_unread_fields(chain);
    finish_call(&b);
    return (chainer->obstacle = chain_find_reach(chain)) ? NULL : chain;
}
