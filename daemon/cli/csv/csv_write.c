#include "cli/csv/csv_write.h"

#include <string.h>

bool csv_begins_like_formula(const char *text)
{
    const char *start = text + strspn(text, " ");
    return *start && strchr("=+-@\t\r\n", *start);
}

/* A cell that holds any usual delimiter is quoted, since a spreadsheet may choose another than
 * ours. */
void csv_add_cell(struct buffer *out, struct csv_cell cell, bool marked, char delimiter)
{
    bool quoted = cell.quoted || strpbrk(cell.text, ",;\t|\"\r\n") || strchr(cell.text, delimiter);
    buffer_add_string(out, quoted ? "\"" : "");
    if (marked) {
        buffer_add_char(out, CSV_TEXT_MARK);
    }
    for (const char *at = cell.text; *at; at++) {
        if (*at == '"') {
            buffer_add_char(out, '"');
        }
        buffer_add_char(out, *at);
    }
    buffer_add_string(out, quoted ? "\"" : "");
}
