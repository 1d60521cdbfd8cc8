// Compiles a kernel at start-up for the shape that it is given, on a GPU if there is one. The
// second run finds the code in the cache.
//
//     ./classify ROWS CLASSES
#include <dlpack/dlpack.h>
#include <foldc.h>
#include <stdio.h>
#include <stdlib.h>

static const char spec[] = "reduce classify {\n"
                           "    in  logits: f32[rows, classes];\n"
                           "    out confidence: f32[rows];\n"
                           "    param temperature: f32 = 1;\n"
                           "    over classes;\n"
                           "    confidence = 1 / sum(exp((logits - max(logits)) / temperature));\n"
                           "}\n";

static void check(int status) {
    if (status == FOLDC_OK) return;
    fprintf(stderr, "%s\n", foldc_error());
    exit(1);
}

static foldc_kernel *load(int64_t classes) {
    const char *devices[] = {"cuda", "hip", "cpu"};
    char definition[32];
    snprintf(definition, sizeof definition, "classes=%lld", (long long)classes);
    foldc_kernel *kernel = NULL;
    int status = FOLDC_EMISSING;
    for (int i = 0; i < 3 && status == FOLDC_EMISSING; i++) {
        foldc_option options[] = {
            {FOLDC_SPEC_TEXT, spec}, {FOLDC_DEFINE, definition}, {FOLDC_DEVICE, devices[i]}};
        status = foldc_load(options, 3, &kernel);
    }
    check(status);
    return kernel;
}

static DLTensor on_device(const foldc_kernel *kernel, int rank, int64_t *shape, size_t bytes) {
    DLTensor tensor = {.device = {foldc_device_type(kernel), foldc_device_id(kernel)},
                       .ndim = rank,
                       .dtype = {kDLFloat, 32, 1},
                       .shape = shape};
    check(foldc_allocate(kernel, bytes, &tensor.data));
    return tensor;
}

int main(int argc, char **argv) {
    int64_t rows = argc == 3 ? strtoll(argv[1], NULL, 10) : 0;
    int64_t classes = argc == 3 ? strtoll(argv[2], NULL, 10) : 0;
    float *host = rows > 0 && classes > 0 ? calloc(rows, classes * sizeof(float)) : NULL;
    if (!host) {
        fprintf(stderr, "usage: %s ROWS CLASSES\n", argv[0]);
        return 2;
    }
    for (int64_t row = 0; row < rows; row++) host[row * classes] = (float)row;

    foldc_kernel *kernel = load(classes);
    int64_t shape[] = {rows, classes};
    DLTensor logits = on_device(kernel, 2, shape, rows * classes * sizeof(float));
    DLTensor confidence = on_device(kernel, 1, shape, rows * sizeof(float));
    foldc_value values[] = {foldc_tensor("logits", &logits),
                            foldc_tensor("confidence", &confidence), foldc_real("temperature", 2)};
    check(foldc_copy(kernel, logits.data, host, rows * classes * sizeof(float)));
    check(foldc_launch(kernel, values, 3));
    check(foldc_copy(kernel, host, confidence.data, rows * sizeof(float)));
    printf("on %s, the first row's confidence is %.4f and the last's %.4f\n", foldc_arch(kernel),
           host[0], host[rows - 1]);

    foldc_free(kernel, logits.data);
    foldc_free(kernel, confidence.data);
    foldc_release(kernel);
    free(host);
    return 0;
}
