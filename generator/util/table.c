#include "util/table.h"

void table_add(Table *table, const char *const *cells) {
    Strings row = {0};
    for (; *cells; cells++) PUSH(table->arena, row, *cells);
    PUSH(table->arena, table->rows, row);
}

const char *table_text(const Table *table) {
    // A row's last cell runs on, and widens no column.
    LIST(int) widths = {0};
    EACH (row, table->rows)
        for (int column = 0; column + 1 < row->count; column++) {
            if (column == widths.count) PUSH(table->arena, widths, 0);
            widths.at[column] = MAX(widths.at[column], (int)strlen(row->at[column]));
        }
    Text text = {.arena = table->arena};
    EACH (row, table->rows) {
        for (int column = 0; column + 1 < row->count && column < widths.count; column++)
            text_addf(&text, "%-*s  ", widths.at[column], row->at[column]);
        text_addf(&text, "%s\n", LAST(*row));
    }
    return text_string(&text);
}
