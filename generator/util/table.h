// Text in columns.
#ifndef FOLDC_UTIL_TABLE_H
#define FOLDC_UTIL_TABLE_H

#include "util/text.h"

// Start one as `Table table = {.arena = arena}`.
typedef struct {
    Arena *arena;
    LIST(Strings) rows;
} Table;

#define TABLE_ROW(table, ...) table_add(table, (const char *const[]){__VA_ARGS__, NULL})
void table_add(Table *table, const char *const *cells);
// A line for each row, with the columns lined up.
const char *table_text(const Table *table);

#endif
