/* Writing cells of CSV that a spreadsheet does not run as formulas. */
#pragma once

#include "cli/csv/csv_table.h"

/* True also of a negative number. */
bool csv_begins_like_formula(const char *text);
/* Adds the cell, in quotes if it has or needs them, and after CSV_TEXT_MARK if `marked`. */
void csv_add_cell(struct buffer *out, struct csv_cell cell, bool marked, char delimiter);
