/* Reading a group whole: its row, its document and its facts, as of one moment. */
#pragma once

#include "store/group_row.h"
#include "store/snapshot.sql.h"

/* Its texts last as long as the reply. */
struct stored_document {
    int format;
    const char *bindings;
    const char *text; /* NULL if it is in parts */
    size_t length;
    const char *grown_jobs; /* for growth_unpack; or NULL */
    size_t grown_length;
    const char *statements; /* for revision_apply; or NULL */
};

/* Goes between begin_snapshot and end_snapshot. group_row_find reads the group's row from its part
 * of the reply. */
void store_snapshot(struct pg_request *request, struct id group, bool to_run);
/* The same without the facts. */
void store_document(struct pg_request *request, struct id group);
/* Without what was grown or revised. */
struct stored_document document_of_row(struct pg_row *row);
struct stored_document document_read(const struct pg_reply *reply);
/* Only for a group that was read to run. The caller frees the backoffs. */
struct carry_over carry_over_read(const struct pg_reply *reply);
/* Copies the facts of group_outcomes or group_commits, still packed. */
void facts_collect(struct buffer *packed, const PGresult *result);
/* The fact at `offset`, which moves on to the next; false at the end. It has no detail. */
bool fact_unpack(const struct buffer *packed, size_t *offset, struct fact *fact);

/* For commit_order: the jobs that have committed, the latest first, for the caller to free. */
uint32_t *commit_order_read(const struct pg_reply *reply, size_t *count);
