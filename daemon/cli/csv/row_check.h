/* Recognises records under the header that are no rows of data. */
#pragma once

#include "cli/csv/csv_header.h"

#define TITLE_HINT "If there is a title above the header, give --columns, or --skip its lines"

/* Refuses a record that does not fit the header, or that repeats it. */
bool row_check(const struct csv_format *format, const struct record *record, bool is_first,
               struct error *error);
/* Whether it looks like the total that a spreadsheet puts under its rows. A label in quotes is
 * data, unless the row above began with quotes too: some programs quote all text. */
bool row_looks_like_total(const struct record *record, bool follows_quotes);
