/* The answer to `reconcile`, for people. */
#pragma once

#include "json/read.h"

/* `id_count` is how many ids were asked about; 0 for an audit. */
void reconcile_view_print(struct arena *arena, struct json answer, size_t id_count);
