/* Storing a new group, or attaching to the one that has its key. */
#pragma once

#include "model/request.h"
#include "store/group_row.h"
#include "store/rowset.h"

enum {
    /* A longer document is stored in parts, ahead of its spec. */
    DOCUMENT_INLINE_MAX = 256 * 1024,
    DOCUMENT_PART_SIZE = 256 * 1024,
    ATTACHMENTS_MAX = 1000,
};

void store_part(struct pg_request *request, struct id group, const struct request *submit,
                uint32_t part);
void store_forget_parts(struct pg_request *request, struct id group);
/* The group gets its owner only if it is due. `tether` is an instance, or 0. */
void store_accept(struct rowset *set, const struct group_row *group_row,
                  const struct request *submit, int64_t tether);
/* False if the key is taken. Otherwise gives the group row its times and its owner. */
bool accepted_read(const PGresult *result, struct group_row *group_row);
/* Notes the correlation id, if there is one, and the tether, provided that the key's group has this
 * fingerprint and its report, and the caller may reach it. Only then is there a row: whether the id
 * found no room. */
void store_attach(struct pg_request *request, const struct request *submit,
                  const uint8_t fingerprint[SPEC_FINGERPRINT_SIZE], int64_t tether);
