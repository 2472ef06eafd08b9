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
/* The row of a new group, with a new id. */
void accept_init_row(struct group_row *row, const struct request *submit);
/* The group gets its owner only if it is due. `guard` is the instance whose client has a disconnect
 * guard on the group, or 0. */
void store_accept(struct pg_rowset *set, const struct group_row *group,
                  const struct request *submit, int64_t guard);
/* The same in statements of its own, which accept it only if one before them has set settle.cleared
 * and it may wait for its `after`. With an `after` they end by reading the group's row. */
void store_cleared_accept(struct pg_request *request, const struct group_row *group,
                          const struct request *submit, int64_t guard);
/* For such a group: whether it may wait. */
bool accept_read_waits(const struct pg_reply *reply, struct error *error);
/* False if the key is taken. Otherwise gives the group its times and its owner. */
bool accepted_read(const struct pg_reply *reply, struct group_row *group);
/* Adds attach_to_group. */
void store_attach(struct pg_request *request, const struct request *submit,
                  const uint8_t fingerprint[SPEC_FINGERPRINT_SIZE], int64_t guard);
