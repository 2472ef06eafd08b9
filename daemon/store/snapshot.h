/* Reading a group whole: its group row, its document and its facts, as of one moment. */
#pragma once

#include "store/group_row.h"

/* The results of store_snapshot. */
enum snapshot_result {
    SNAPSHOT_GROUP_ROW = 1,
    SNAPSHOT_DOCUMENT,
    SNAPSHOT_OUTCOMES, /* in the order in which they were written */
    SNAPSHOT_COMMITS,
    SNAPSHOT_LEGACY, /* from here on, and only if the group is read to run */
};

/* Its texts last as long as the result. */
struct stored_document {
    int format;
    const char *bindings;
    const char *text; /* NULL if it is in parts */
    size_t length;
};

/* Fills an empty request. */
void store_snapshot(struct pg_request *request, struct id group, bool to_run);
/* The caller frees its backoffs. */
struct legacy legacy_read(PGresult *const *results);
struct stored_document document_read(const PGresult *result);
/* Copies the facts of SNAPSHOT_OUTCOMES or SNAPSHOT_COMMITS, still packed. */
void facts_collect(struct buffer *packed, const PGresult *result);
/* The fact at `offset`, which moves on to the next; false at the end. It has no detail. */
bool fact_unpack(const struct buffer *packed, size_t *offset, struct fact *fact);
/* The start of a row of store_unheard_rows. */
struct fact fact_read(struct row *row);

/* One row with the bytes, or none after the last part. */
void store_read_part(struct pg_request *request, struct id group, uint32_t part);

void store_commit_order(struct pg_request *request, struct id group);
/* The jobs that have committed, the latest first, for the caller to free. */
uint32_t *commit_order_read(const PGresult *result, size_t *count);

/* The fence of another target: `nodes` is an array as PostgreSQL writes it. */
void store_retire(struct pg_request *request, const char *nodes, const char *target);
/* One row: how many of their backends are still alive. */
void store_evict(struct pg_request *request, const char *nodes, const char *target);

/* Which of a group's journal rows are wanted. The sets are multiranges of jobs. */
struct journal_filter {
    const char *unended;
    const char *undoable;
    uint32_t least_generation;
};

/* The first result has the rows, oldest first: each a fact, its commit order and its detail. */
void store_unheard_rows(struct pg_request *request, struct id group,
                        const struct journal_filter *filter);
