#include "entry.h"

bool rt_record_next(Bytes *records, const char *tag, Bytes *payload) {
    while (records->length) {
        char *start = records->at, *end = start + records->length, *newline;
        char *space = start + strcspn(start, " ");
        if (*space != ' ') return false;
        unsigned long long length = strtoull(space + 1, &newline, 10);
        if (*newline != '\n' || length >= (size_t)(end - newline - 1) || newline[length + 1])
            return false;
        *payload = (Bytes){newline + 1, length};
        records->at = payload->at + length + 1;
        records->length = (size_t)(end - records->at);
        if (start + strlen(tag) == space && strncmp(start, tag, strlen(tag)) == 0) return true;
    }
    return false;
}

Bytes rt_record(Bytes records, const char *tag) {
    Bytes payload;
    return rt_record_next(&records, tag, &payload) ? payload : (Bytes){0};
}

void rt_record_add(FILE *records, const char *tag, Bytes payload) {
    fprintf(records, "%s %zu\n", tag, payload.length);
    fwrite(payload.length ? payload.at : "", 1, payload.length + 1, records);
}

bool rt_origin_next(Bytes *records, const char *tag, Origin *origin) {
    Bytes payload;
    if (!rt_record_next(records, tag, &payload) || payload.length < sizeof(Hash)) return false;
    memcpy(&origin->hash, payload.at, sizeof(Hash));
    origin->path = payload.at + sizeof(Hash);
    return true;
}

void rt_origin_add(FILE *records, const char *tag, Origin origin) {
    fprintf(records, "%s %zu\n", tag, sizeof(Hash) + strlen(origin.path));
    fwrite(&origin.hash, sizeof(Hash), 1, records);
    fwrite(origin.path, 1, strlen(origin.path) + 1, records);
}
