/* Storing and reading the jobs that a group has found as it ran. */
#pragma once

#include "model/growth.h"
#include "store/progress.h"

/* The owner's; it goes ahead of the progress or the settlement. `part` may be NULL. */
void store_growth(struct pg_request *request, const struct progress_row *progress, int64_t owner,
                  const struct spec *spec, const struct cut_part *part);
/* Gives a spec that was read the jobs that group_document has packed. False if they do not fit. */
bool growth_unpack(struct spec *spec, const struct buffer *packed);
