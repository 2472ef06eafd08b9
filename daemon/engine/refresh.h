/* A fingerprint of an older version says too little to stand without its document. So before that
 * is erased, it is hashed anew. */
#pragma once

#include "engine/state.h"

/* Gets NULL, also if the group is gone, or the error. Never called from inside. */
typedef void refresh_done(void *context, const struct error *error);

void refresh_fingerprint(struct engine *engine, struct id group, refresh_done *done, void *context);
