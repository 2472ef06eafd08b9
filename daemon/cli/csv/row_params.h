/* A sheet's rows as the parameters of a statement. */
#pragma once

#include "cli/base/param_value.h"
#include "cli/csv/csv_table.h"

/* Adds the member `each` to the object begun in `out`. Every cell is judged by its one of
 * `parameters`. `key` is from job_key_template, or NULL. */
bool row_params_put(const struct csv_table *csv, const struct args *args,
                    const struct parameter *parameters, const char *key, struct buffer *out,
                    struct error *error);
