#include "ptx/card.h"

#include "util/text.h"

// The H200's copy was timed, at 89% of its memory's rate. The others take that share of theirs.
static const Card cards[] = {
    {"sm_75", "T4", 1.59, 285, 4, 96, 1024, 16, 2},
    {"sm_80", "A100", 1.41, 1810, 40, 192, 2048, 32, 32},
    {"sm_86", "A40", 1.74, 620, 6, 128, 1536, 16, 2},
    {"sm_87", "AGX Orin", 1.3, 182, 4, 192, 1536, 16, 2},
    {"sm_89", "RTX 4090", 2.52, 897, 72, 128, 1536, 24, 2},
    {"sm_90", "H200", 1.98, 4250, 50, 256, 2048, 32, 64},
    {"sm_100", "B200", 1.97, 6850, 126, 256, 2048, 32, 64},
    {"sm_103", "B300", 2.03, 6850, 126, 256, 2048, 32, 2},
    {"sm_120", "RTX 5090", 2.41, 1595, 96, 128, 1536, 32, 2},
    {"sm_121", "GB10", 2.5, 243, 24, 128, 1536, 32, 2},
};

const Card *card_of(const Arch *arch) {
    for (int i = 0; i < COUNT_OF(cards); i++)
        if (text_equal(cards[i].arch, arch->nearest ? arch->nearest : arch->name)) return &cards[i];
    return NULL;
}
