/* A fingerprint of an older version says too little to stand without its document. So before that
 * is erased, it is hashed anew. */
#pragma once

#include "home/home.h"

/* Gets NULL, also if the group is gone, or the error. Never called from inside. */
typedef void rehash_done(void *context, const struct error *error);

void rehash_fingerprint(struct home *home, struct id group, rehash_done *done, void *context);
