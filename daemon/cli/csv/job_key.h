/* The --job-key of a CSV file: its template, and the key that each row makes of it. */
#pragma once

#include "cli/csv/csv_table.h"
#include "model/names.h"

/* The flag's value with each {NAME} turned into {N}, in the table's arena; NULL on failure. */
const char *job_key_template(struct csv_table *csv, const char *text, struct error *error);
/* Adds the key that the row's `values` make to `seen`, or refuses one that is there or lacks a
 * value. The daemon would refuse the same, but it knows no line numbers. */
bool job_key_check(struct names *seen, const struct csv_table *csv, size_t row, const char *key,
                   const char **values, struct error *error);
