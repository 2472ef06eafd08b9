/* The node's one writing connection. What gathers while a transaction is out goes into the next, so
 * many groups share a commit and none waits for a timer. Writes take effect in the order in which
 * they are added, unless one has to wait for a lock. */
#pragma once

#include "home/home.h"
#include "pg/pool.h"

/* Every group is accepted and settles. All of a transaction's accepts go in one statement at its
 * end, with a row for each group, and so do its settlements. */
enum shared_statement {
    SHARED_NONE,
    SHARED_ACCEPTS,
    SHARED_SETTLEMENTS,
    SHARED_COUNT
};

/* What came of a write: a reply with its own statements only, or an error. After the node is lost,
 * an error does not say that the write did not commit. */
struct written {
    const struct pg_reply *reply;
    const struct error *error;
};

/* Adds the write's statements to the request, or its row to a shared statement (writer_share). It
 * runs just before the transaction is sent, and again if the write is redone. */
typedef void write_compose(void *context, struct pg_request *request);
typedef void write_done(void *context, const struct written *written);

/* It belongs to whoever adds it, and must last until `done`, which may free it or add it again. */
struct write {
    write_compose *compose;
    write_done *done;
    void *context;

    size_t first, count;
    enum shared_statement shared;
    bool alone;
    uint32_t blocked;
    struct write *prev, *next;
};

struct writer *writer_new(struct node *node);
/* Fails every write that is left. */
void writer_free(struct writer *writer);
/* For joining, before there is any write. */
struct pg_pool *writer_session(struct writer *writer);
/* The node must not be lost. */
void writer_add(struct writer *writer, struct write *write);
/* The same after a pause, for a write that has failed. */
void writer_add_later(struct writer *writer, struct write *write);
/* Inside `compose`: the set to add one row to. The write's one result is then that statement's. */
struct pg_rowset *writer_share(struct writer *writer, enum shared_statement statement);
/* Inside `compose`, for a write that shares a statement: it accepts or settles a group of this
 * sequence, if that is not NULL. The transaction then locks the sequence ahead of the shared
 * statements, and after them lets its next group start. */
void writer_touch_sequence(struct writer *writer, const char *sequence);
void writer_flush(struct writer *writer);
