#include "lower/lower.h"

// Records where a pass's result came from, for `foldc plan --dump` and the verifier.
static const Kernel *after(const char *pass, const Kernel *before, Kernel *result) {
    if (!result) return NULL;
    result->pass = pass;
    result->before = before;
    return result;
}

const Kernel *lower_kernel(const Kernel *kernel, FoldMethod method, const Storage *storage) {
    const Kernel *k = kernel;
    k = after("link stages", k, link_stages(k));
    k = after("fuse products", k, fuse_products(k));
    k = after("round casts once", k, round_casts_once(k));
    k = after("expand folds", k, expand_folds(k, method));
    k = after("sum exponentials", k, sum_exponentials(k, method));
    if (!storage) return k;
    k = after("separate windows", k, separate_windows(k, storage));
    k = after("store elements", k, store_elements(k, storage));
    return after("inline stages", k, inline_stages(k, storage));
}

bool storage_can_span(const Storage *storage, const Dim *dim, Footprint footprint) {
    if (dims_find(storage->dims, dim) < 0 || !footprint_is_fixed(footprint)) return false;
    return dim == storage->lane || (footprint.low->value.i > -storage->most_rows &&
                                    footprint.high->value.i < storage->most_rows);
}
