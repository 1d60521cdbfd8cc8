// What several commands print: tables, JSON strings and values.
#ifndef FOLDC_CLI_PRINT_H
#define FOLDC_CLI_PRINT_H

#include "ir/type.h"
#include "util/table.h"

#include <stdio.h>

// Whether the stream is a terminal that can redraw a line; and whether NO_COLOR allows colour too.
bool print_is_terminal(FILE *stream);
bool print_wants_colour(FILE *stream);

void table_print(const Table *table);

// With its quotes.
const char *print_json_string(Arena *arena, const char *text);

// The fewest digits that give the value back.
typedef struct {
    char text[32];
} Digits;
Digits print_value(Value value, Type type);

#endif
