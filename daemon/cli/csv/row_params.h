/* A CSV file's rows as the parameters of a statement. */
#pragma once

#include "cli/base/param_value.h"
#include "cli/csv/csv_table.h"

/* Adds the member `each` to the object begun in `out`. Each cell is checked against its column's
 * item of `parameters`. `key` is from job_key_template, or NULL. */
bool row_params_put(const struct csv_table *csv, const struct args *args,
                    const struct parameter *parameters, const char *key, struct buffer *out,
                    struct error *error);
