/* A result's columns as they are stored: a JSON array of their names, and then of one more array
 * with their types. Older results lack that one. NULL stands for no columns. */
#pragma once

#include "base/buffer.h"

/* Each writes an array with an item for each column. A type that is not known is null. */
void columns_put_names(struct buffer *out, const char *name, const char *columns);
void columns_put_types(struct buffer *out, const char *name, const char *columns);
