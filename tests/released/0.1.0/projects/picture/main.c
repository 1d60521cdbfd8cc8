// Sharpens or blurs a PNG or JPEG with a generated stencil, and writes a PNG.
#include "sharpen.h"

#include <stb_image.h>
#include <stb_image_write.h>
#include <stdio.h>
#include <stdlib.h>

static int fail(const char *path, const char *why) {
    fprintf(stderr, "picture: %s: %s\n", path, why);
    return 1;
}

int main(int argc, char **argv) {
    char *end = "";
    float amount = argc == 4 ? strtof(argv[3], &end) : 1;
    if (argc < 3 || argc > 4 || *end) {
        fputs("usage: picture IN OUT.png [AMOUNT]   (1 sharpens, -1 blurs)\n", stderr);
        return 2;
    }
    int width, height, channels, status = 0;
    uint8_t *before = stbi_load(argv[1], &width, &height, &channels, 0);
    if (!before) return fail(argv[1], stbi_failure_reason());

    uint8_t *after = malloc((size_t)width * height * channels);
    if (sharpen(before, after, amount, height, width, channels) != FOLDC_OK)
        status = fail(argv[1], "too large");
    else if (!stbi_write_png(argv[2], width, height, channels, after, width * channels))
        status = fail(argv[2], "cannot be written");
    free(after);
    stbi_image_free(before);
    return status;
}
