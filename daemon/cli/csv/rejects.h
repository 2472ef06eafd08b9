/* The file of --rejects: each row of a map that is not done, with its line and the reason. It can
 * be opened in a spreadsheet, corrected, and given to --csv. */
#pragma once

#include "cli/base/report.h"
#include "cli/csv/csv_table.h"

/* Makes sure, before any work is submitted, that the file can be written and is not `input`, which
 * may be NULL. It changes nothing. */
bool rejects_check_path(const char *path, const char *input, struct error *error);
/* For a query `csv` has only a header. For a range or a table it is empty, and each chunk is
 * written as `from` and `to`. */
bool rejects_write(struct cli *cli, const struct report *report, const struct csv_table *csv,
                   const char *path, struct error *error);
