/* A sheet's rows as the parameters of a statement. */
#pragma once

#include "cli/sheet.h"
#include "cli/value.h"

/* A --job-key with {NAME} turned into {N}, in the sheet's arena; NULL on failure. */
const char *rows_key_template(struct sheet *sheet, const char *text, struct error *error);

/* Adds the member `each` to the object begun in `out`. Every cell is judged by its one of
 * `parameters`. `key` is a template from above, or NULL. */
bool rows_put_each(const struct sheet *sheet, const struct args *args,
                   const struct parameter *parameters, const char *key, struct buffer *out,
                   struct error *error);
