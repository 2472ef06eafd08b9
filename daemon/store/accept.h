/* Storing a new group, or attaching to the one that has its key. */
#pragma once

#include "model/request.h"
#include "store/accept.sql.h"
#include "store/group_row.h"

enum {
    /* A longer document is stored in parts, ahead of its spec. */
    DOCUMENT_INLINE_MAX = 256 * 1024,
    DOCUMENT_PART_SIZE = 256 * 1024,
};

void store_part(struct pg_request *request, struct id group, const struct request *submit,
                uint32_t part);
/* The group gets its owner only if it is due. `guard` is the instance whose client has a disconnect
 * guard on the group, or 0. */
void store_accept(struct pg_rowset *set, const struct group_row *group,
                  const struct request *submit, int64_t guard);
/* False if the key is taken. Otherwise gives the group its times and its owner. */
bool accepted_read(const struct pg_reply *reply, struct group_row *group);
/* Adds attach_to_group. */
void store_attach(struct pg_request *request, const struct request *submit,
                  const uint8_t fingerprint[SPEC_FINGERPRINT_SIZE], int64_t guard);
