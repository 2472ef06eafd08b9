/* A sheet's rows as the parameters of a statement. */
#pragma once

#include "cli/sheet.h"
#include "cli/value.h"

/* Adds the member `each` to the object begun in `out`. Every cell is judged by its one of
 * `parameters`. `key` is from job_key_template, or NULL. */
bool rows_put_each(const struct sheet *sheet, const struct args *args,
                   const struct parameter *parameters, const char *key, struct buffer *out,
                   struct error *error);
