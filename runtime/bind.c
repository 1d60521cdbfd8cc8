// From a caller's named values to a packet, with a message for whatever does not fit the kernel.
#include "kernel.h"

#include <inttypes.h>

#define SIZE_LIMIT (INT64_C(1) << 59) // the generated code's own
#define REFUSE(...) FAIL(FOLDC_EARGUMENT, __VA_ARGS__)

// The call, and what has told each size so far.
typedef struct {
    Call *call;
    const Manifest *m;
    const char *told_by[DIM_LIMIT];
    bool given[ARGUMENT_LIMIT];
} Binder;

static bool is_tensor(const Formal *formal) {
    return formal->facts.role != FOLDC_PARAM;
}

static int tell_size(Binder *b, int id, int64_t size, const char *teller) {
    const Extent *extent = &b->m->extents[id];
    if (size < 0)
        return FAIL(FOLDC_ESIZE, "'%s' gives '%s' the negative size %" PRId64, teller, extent->name,
                    size);
    if (b->told_by[id] && b->call->sizes[id] != size)
        return REFUSE("'%s' is %" PRId64 " by '%s', but %" PRId64 " by '%s'", extent->name,
                      b->call->sizes[id], b->told_by[id], size, teller);
    b->told_by[id] = teller;
    b->call->sizes[id] = size;
    return FOLDC_OK;
}

static int refuse_type(const Formal *formal, DLDataType type) {
    static const char *const kinds[] = {"i", "u", "f", "handle", "bf", "complex", "bool"};
    if (type.lanes != 1)
        return REFUSE("'%s' has %d lanes per element, not 1", formal->facts.name, type.lanes);
    if ((type.code == DL_F8E4M3 || type.code == DL_F8E5M2) && type.bits == 8)
        return REFUSE("'%s' has the type %s, but the kernel takes %s", formal->facts.name,
                      type.code == DL_F8E4M3 ? "f8e4m3" : "f8e5m2", formal->type->name);
    return REFUSE("'%s' has the type %s%d, but the kernel takes %s", formal->facts.name,
                  type.code < LENGTH_OF(kinds) ? kinds[type.code] : "unknown", type.bits,
                  formal->type->name);
}

static int bind_tensor(Binder *b, int index, const DLTensor *tensor) {
    const Formal *formal = &b->m->formals[index];
    const foldc_argument *facts = &formal->facts;
    if (!tensor) return REFUSE("the DLTensor of '%s' is null", facts->name);
    DLDataType type = tensor->dtype;
    bool is_older_bool = facts->type_code == DL_BOOL && type.code == kDLUInt;
    if ((type.code != facts->type_code && !is_older_bool) || type.bits != facts->type_bits ||
        type.lanes != 1)
        return refuse_type(formal, type);
    if (tensor->ndim != facts->rank)
        return REFUSE("'%s' has rank %d, but the kernel takes rank %d", facts->name, tensor->ndim,
                      facts->rank);
    if (facts->rank && !tensor->shape) return REFUSE("'%s' has no shape", facts->name);
    for (int axis = 0; axis < facts->rank; axis++)
        TRY(tell_size(b, formal->extents[axis], tensor->shape[axis], facts->name));
    b->call->tensors[index] = tensor;
    return FOLDC_OK;
}

static bool holds(const Scalar *type, const foldc_value *value) {
    uint64_t bits = (uint64_t)value->integer;
    bool is_signed = type->code == kDLInt;
    uint64_t highest = type->code == DL_BOOL ? 1 : UINT64_MAX >> (64 - type->bits + is_signed);
    if (value->kind == FOLDC_INTEGER && value->integer < 0) return is_signed && ~bits <= highest;
    return bits <= highest;
}

static int bind_param(Binder *b, const Formal *formal, const foldc_value *value) {
    const Scalar *type = formal->type;
    uint64_t bits = (uint64_t)value->integer;
    if (type->fraction_bits)
        bits = rt_round(value->kind == FOLDC_REAL      ? value->real
                        : value->kind == FOLDC_INTEGER ? (double)value->integer
                                                       : (double)bits,
                        type);
    else if (value->kind == FOLDC_REAL)
        return REFUSE("'%s' is %s, and takes an integer", value->name, type->name);
    else if (!holds(type, value))
        return REFUSE("'%s' is %s, which cannot hold the value given", value->name, type->name);
    rt_store(b->call->packet + formal->offset, type, bits);
    return FOLDC_OK;
}

static int bind_named(Binder *b, const foldc_value *value) {
    const Manifest *m = b->m;
    for (int i = 0; i < m->formal_count; i++) {
        const Formal *formal = &m->formals[i];
        if (*value->name != *formal->facts.name || !rt_equal(value->name, formal->facts.name))
            continue;
        if (b->given[i]) return REFUSE("'%s' is given twice", value->name);
        b->given[i] = true;
        if (is_tensor(formal) != (value->kind == FOLDC_TENSOR))
            return REFUSE("'%s' takes a %s", value->name, is_tensor(formal) ? "tensor" : "number");
        return is_tensor(formal) ? bind_tensor(b, i, value->pointer) : bind_param(b, formal, value);
    }
    for (int id = 0; id < m->extent_count; id++) {
        if (m->extents[id].kind == EXTENT_GROUP || !rt_equal(value->name, m->extents[id].name))
            continue;
        if (value->kind == FOLDC_TENSOR || value->kind == FOLDC_REAL)
            return REFUSE("'%s' is a dim, and takes an integer", value->name);
        return tell_size(b, id, value->integer, m->extents[id].name);
    }
    return REFUSE("'%s' has no tensor, param or dim named '%s'", m->name, value->name);
}

static int bind_value(Binder *b, const foldc_value *value) {
    if (value->kind < FOLDC_TENSOR || value->kind > FOLDC_WORKSPACE)
        return REFUSE("libfoldc %s knows no value of kind %d", foldc_version(), value->kind);
    if (value->kind == FOLDC_STREAM)
        b->call->stream = (void *)value->pointer;
    else if (value->kind == FOLDC_WORKSPACE)
        b->call->workspace = value;
    else
        return value->name ? bind_named(b, value) : REFUSE("a value has no name");
    return FOLDC_OK;
}

// Sizes never depend on a floating param, so only a launch misses one.
static int fill_params(Binder *b, bool is_launch) {
    for (int i = 0; i < b->m->formal_count; i++) {
        const Formal *formal = &b->m->formals[i];
        if (b->given[i]) continue;
        if (formal->facts.has_default)
            rt_store(b->call->packet + formal->offset, formal->type, formal->default_bits);
        else if (is_launch || (!is_tensor(formal) && !formal->type->fraction_bits))
            return REFUSE("no value is given for '%s'", formal->facts.name);
    }
    return FOLDC_OK;
}

// Of the sizes of these dims, or -1 if that overflows.
static int64_t product_of(const Binder *b, uint64_t members) {
    int64_t product = 1;
    for (int id = 0; id < b->m->extent_count; id++)
        if (members >> id & 1 && __builtin_mul_overflow(product, b->call->sizes[id], &product))
            return -1;
    return product;
}

// The dims whose sizes follow from what has been told. A derived one is worked out as it stands,
// and only checked later.
static uint64_t find_known(Binder *b) {
    const Manifest *m = b->m;
    uint64_t known = 0;
    for (int id = 0; id < m->extent_count; id++) {
        if (!b->told_by[id] && m->extents[id].known < 0) continue;
        known |= UINT64_C(1) << id;
        if (m->extents[id].kind == EXTENT_FREE)
            rt_put(b->call->packet, m->extents[id].offset, b->call->sizes[id]);
    }
    rt_evaluate(m->steps, m->step_count, b->call->packet, b->call->values);
    for (int id = 0; id < m->extent_count; id++) {
        const Extent *extent = &m->extents[id];
        if (extent->kind != EXTENT_DERIVED || known >> id & 1 || extent->needs & ~known) continue;
        b->call->sizes[id] = (int64_t)b->call->values[extent->value];
        if (b->call->sizes[id] >= 0) known |= UINT64_C(1) << id;
    }
    return known;
}

// Infers the one unknown dim of a group, and starts over, as that may make others known.
static int infer_from_groups(Binder *b) {
    for (int id = 0; id < b->m->extent_count; id++) {
        const Extent *group = &b->m->extents[id];
        if (group->kind != EXTENT_GROUP || !b->told_by[id]) continue;
        uint64_t known = find_known(b), unknown = group->needs & ~known;
        int64_t length = b->call->sizes[id], others = product_of(b, group->needs & known);
        if (__builtin_popcountll(unknown) != 1 || others <= 0) continue;
        if (length % others)
            return REFUSE("'%s' is %" PRId64 " by '%s', which is not a multiple of %" PRId64,
                          group->name, length, b->told_by[id], others);
        TRY(tell_size(b, __builtin_ctzll(unknown), length / others, b->told_by[id]));
        id = -1;
    }
    return FOLDC_OK;
}

static int fill_free_sizes(Binder *b) {
    for (int id = 0; id < b->m->extent_count; id++)
        if (!b->told_by[id]) b->call->sizes[id] = b->m->extents[id].known;
    TRY(infer_from_groups(b));
    for (int id = 0; id < b->m->extent_count; id++) {
        const Extent *extent = &b->m->extents[id];
        if (extent->kind != EXTENT_FREE) continue;
        if (b->call->sizes[id] < 0) return REFUSE("nothing gives the size of '%s'", extent->name);
        rt_put(b->call->packet, extent->offset, b->call->sizes[id]);
    }
    return FOLDC_OK;
}

// A tensor without strides is dense. Sizes that overflow here are refused afterwards.
static void fill_strides(Call *call, const Formal *formal, const DLTensor *tensor) {
    uint64_t dense = 1;
    for (int axis = formal->facts.rank - 1; axis >= 0; axis--) {
        rt_put(call->packet, formal->offset + (int)sizeof(int64_t) * (1 + axis),
               tensor && tensor->strides ? tensor->strides[axis] : (int64_t)dense);
        dense *= (uint64_t)call->sizes[formal->extents[axis]];
    }
}

static void evaluate(Call *call) {
    const Manifest *m = &call->kernel->manifest;
    for (int i = 0; i < m->formal_count; i++)
        if (m->formals[i].facts.strided) fill_strides(call, &m->formals[i], call->tensors[i]);
    rt_evaluate(m->steps, m->step_count, call->packet, call->values);
}

static int settle_other_sizes(Binder *b) {
    for (int id = 0; id < b->m->extent_count; id++) {
        const Extent *extent = &b->m->extents[id];
        if (extent->kind == EXTENT_FREE) continue;
        bool is_derived = extent->kind == EXTENT_DERIVED;
        int64_t size = is_derived                     ? (int64_t)b->call->values[extent->value]
                       : extent->kind == EXTENT_GROUP ? product_of(b, extent->needs)
                                                      : extent->known;
        if (b->told_by[id] && b->call->sizes[id] != size)
            return REFUSE("'%s' is %" PRId64 " by '%s', but the %s makes it %" PRId64, extent->name,
                          b->call->sizes[id], b->told_by[id],
                          extent->is_of_window ? "window" : "spec", size);
        b->call->sizes[id] = size;
        if (is_derived) rt_put(b->call->packet, extent->offset, size);
    }
    return FOLDC_OK;
}

// The limit holds for an empty tensor's other sizes too.
static int count_elements(Call *call, int index) {
    const Formal *formal = &call->kernel->manifest.formals[index];
    int64_t product = 1;
    bool is_empty = false;
    for (int axis = 0; axis < formal->facts.rank; axis++) {
        int64_t size = call->sizes[formal->extents[axis]];
        if (size < 0 || __builtin_mul_overflow(product, size ? size : 1, &product) ||
            product >= SIZE_LIMIT)
            return FAIL(FOLDC_ESIZE, "'%s' has too many elements", formal->facts.name);
        is_empty |= !size;
    }
    call->elements[index] = is_empty ? 0 : product;
    return FOLDC_OK;
}

// Pinned and managed memory is within reach of the host and of every GPU of its vendor.
static bool is_within_reach(DLDevice place, int type, int id) {
    switch ((int)place.device_type) {
    case kDLCUDAHost:
    case kDLCUDAManaged: return type != kDLROCM;
    case kDLROCMHost: return type != kDLCUDA;
    default: return (int)place.device_type == type && (type == kDLCPU || place.device_id == id);
    }
}

static const char *device_name(int type) {
    return type == kDLCPU ? "cpu" : type == kDLCUDA ? "cuda" : type == kDLROCM ? "hip" : "other";
}

// The stride along a dim of size 1 is never used, and producers put anything there.
static int check_dense(const Formal *formal, const DLTensor *tensor) {
    int64_t dense = 1;
    for (int axis = tensor->ndim - 1; axis >= 0; dense *= tensor->shape[axis--])
        if (tensor->shape[axis] > 1 && tensor->strides[axis] != dense)
            return REFUSE("'%s' has the stride %" PRId64 " along '%s', not %" PRId64
                          "; pass a dense row-major tensor, or declare it `strided`",
                          formal->facts.name, tensor->strides[axis], formal->dims[axis], dense);
    return FOLDC_OK;
}

static int fill_address(Call *call, int index) {
    const Formal *formal = &call->kernel->manifest.formals[index];
    const DLTensor *tensor = call->tensors[index];
    const char *name = formal->facts.name;
    int type = foldc_device_type(call->kernel), id = foldc_device_id(call->kernel);
    if (!is_within_reach(tensor->device, type, id))
        return REFUSE("'%s' is on the device %s:%d, but the kernel is on %s:%d", name,
                      device_name((int)tensor->device.device_type), tensor->device.device_id,
                      device_name(type), id);
    uint64_t address = (uintptr_t)tensor->data + tensor->byte_offset;
    rt_put(call->packet, formal->offset, address);
    if (!call->elements[index]) return FOLDC_OK;
    if (!tensor->data) return FAIL(FOLDC_ENULL, "'%s' is not empty, but its data is null", name);
    if (address & (uint64_t)(formal->type->bits / 8 - 1))
        return REFUSE("'%s' is not aligned to its elements' %d bytes", name,
                      formal->type->bits / 8);
    return tensor->strides && !formal->facts.strided ? check_dense(formal, tensor) : FOLDC_OK;
}

static bool may_overlap(const Call *call, int output, int other) {
    const Manifest *m = &call->kernel->manifest;
    const Formal *a = &m->formals[output], *b = &m->formals[other];
    if (!is_tensor(b) || a->facts.strided || b->facts.strided) return true;
    uint64_t a_start = (uintptr_t)rt_address(call->packet, a),
             b_start = (uintptr_t)rt_address(call->packet, b);
    uint64_t a_bytes = (uint64_t)call->elements[output] * (uint64_t)(a->type->bits / 8);
    uint64_t b_bytes = (uint64_t)call->elements[other] * (uint64_t)(b->type->bits / 8);
    if (!a_bytes || !b_bytes || (b_start - a_start >= a_bytes && a_start - b_start >= b_bytes))
        return true;
    for (int i = 0; i < m->alias_count; i++)
        if (m->aliases[i].output == output && m->aliases[i].input == other)
            return a_start == b_start;
    return false;
}

static int check_memory(Call *call) {
    const Manifest *m = &call->kernel->manifest;
    for (int i = 0; i < m->formal_count; i++)
        if (call->tensors[i]) TRY(fill_address(call, i));
    for (int output = 0; output < m->formal_count; output++) {
        if (!rt_is_written(&m->formals[output])) continue;
        for (int other = 0; other < m->formal_count; other++)
            if (other != output && !may_overlap(call, output, other))
                return FAIL(FOLDC_EOVERLAP, "the output '%s' overlaps '%s'",
                            m->formals[output].facts.name, m->formals[other].facts.name);
    }
    return FOLDC_OK;
}

int rt_bind(Call *call, const foldc_value *values, size_t count, bool is_launch) {
    const Manifest *m = &call->kernel->manifest;
    Binder b = {.call = call, .m = m};
    memset(call->packet, 0, (size_t)m->packet_bytes);
    for (int i = 0; i < m->formal_count; i++) call->tensors[i] = NULL;
    if (count && !values) return REFUSE("the values are null");
    for (size_t i = 0; i < count; i++) TRY(bind_value(&b, &values[i]));
    TRY(fill_params(&b, is_launch));
    TRY(fill_free_sizes(&b));
    evaluate(call);
    for (const Refusal *refusal = m->refusals; refusal < m->refusals + m->refusal_count; refusal++)
        if (call->values[refusal->fails]) return FAIL(refusal->status, "%s", refusal->message);
    TRY(settle_other_sizes(&b));
    for (int i = 0; i < m->formal_count; i++) TRY(count_elements(call, i));
    return is_launch ? check_memory(call) : FOLDC_OK;
}
