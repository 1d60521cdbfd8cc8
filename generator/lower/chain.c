#include "lower/chain.h"

#include "lower/nests.h"

Field *chain_field(const Chain *chain, const Tensor *tensor) {
    EACH (field, chain->fields)
        if ((*field)->tensor == tensor) return *field;
    return NULL;
}

bool chain_reads(const Chain *chain, const Field *field) {
    Graph *g = chain->call.callee->graph;
    EACH (other, chain->fields)
        if ((*other)->source == field) return true;
    for (int list = 0; list < 2; list++)
        EACH (link, *(list ? &chain->exports : &chain->links)) {
            Nodes all = ir_reach(g, stores_values(g, (*link)->stores));
            EACH (node, all)
                if ((*node)->op == OP_LOAD && (*node)->tensor == field->tensor) return true;
        }
    return false;
}

Links chain_all_links(const Chain *chain) {
    Links all = {0};
    const Links lists[] = {chain->imports, chain->links, chain->exports};
    for (int i = 0; i < COUNT_OF(lists); i++)
        EACH (link, lists[i]) PUSH(chain->call.callee->graph->arena, all, *link);
    return all;
}

bool chain_is_one_map(const Chain *chain) {
    Dims dims = chain->call.callee->outputs.at->tensor->dims;
    return !chain->fields.count && chain->links.count == 1 && !chain->has_windows &&
           __builtin_popcountll(dims_set(dims)) == dims.count;
}

Kernel *chain_as_kernel(const Chain *chain) {
    Kernel *kernel = kernel_with_roots(chain->call.callee, (Nodes){0});
    Graph *g = kernel->graph;
    Stores stores = chain->links.at[0]->stores;
    Dims dims = stores.at->place->tensor->dims;
    Nodes from = {0}, to = {0};
    for (int axis = 0; axis < chain->rank; axis++) {
        PUSH(g->arena, from, ir_index(g, chain->axes[axis]));
        PUSH(g->arena, to, ir_index(g, dims.at[axis]));
    }
    Nodes values = ir_substitute(g, stores_values(g, stores), from, to), all = ir_reach(g, values);
    for (int i = 0; i < stores.count; i++)
        PUSH(g->arena, kernel->outputs,
             (Output){stores.at[i].place->tensor, values.at[i], ir_bool(g, true)});
    DimSet moved = 0;
    EACH (argument, kernel->arguments)
        if (argument->tensor) ((Tensor *)argument->tensor)->reads_off_position = false;
    EACH (load, all) {
        if ((*load)->op != OP_LOAD || load_is_here(*load)) continue;
        ((Tensor *)(*load)->tensor)->reads_off_position = true;
        for (int axis = 0; axis < (*load)->count; axis++)
            if ((*load)->args[axis]->op == OP_BOUND && (*load)->args[axis]->args[0]->exact)
                moved |= (*load)->args[axis]->dims;
    }
    EACH (dim, dims)
        if (moved & dim_bit(*dim)) PUSH(g->arena, kernel->over, *dim);
    kernel->has_scratch = false;
    kernel->kind = moved ? KERNEL_STENCIL : KERNEL_REDUCE;
    return kernel;
}
