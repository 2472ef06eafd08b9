/* An attempt as both the core and the executor see it: its steps, and how it ended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/fact.h"
#include "model/group_state.h"

#define NO_STEP UINT32_MAX

enum {
    /* A job whose own backend is lost this often is rejected. */
    LOSSES_MAX = 10
};

struct step {
    uint32_t job;
    uint32_t generation;
    uint32_t attempts; /* this one included */
};

/* What a group's row is to hold once the group's last attempt has committed. That attempt writes it
 * in its own transaction, unless the row has changed meanwhile. */
struct settlement {
    uint32_t round;
    struct counts counts;
    int64_t at_us;
};

enum ending_kind {
    /* Durable, and replicated if the server asks for that. A non-transactional statement has
     * succeeded. */
    ENDING_COMMITTED,
    /* Stopped by a cancel or a roll-back that the core asked for. */
    ENDING_STOPPED,
    /* An error or a timeout, in a statement or in the commit. The transaction is rolled back. */
    ENDING_FAILED,
    /* The connection went before COMMIT was sent, so nothing can commit. */
    ENDING_LOST,
    /* The connection went with COMMIT, or a non-transactional statement, unanswered. Only the
     * journal can tell what happened, once the backend is gone. */
    ENDING_IN_DOUBT,
    /* A cut has found its jobs, and is rolled back. */
    ENDING_CUT,
};

struct ending {
    enum ending_kind kind;
    /* ENDING_FAILED: the step to blame, or NO_STEP if that is unclear. */
    uint32_t failed_step;
    /* The backend went alone, not with its server and not because Settle ended it. */
    bool own_backend_lost;
    /* The connection went without a last word from the backend, as it does when that crashes. */
    bool unannounced;
    /* ENDING_LOST and ENDING_IN_DOUBT: it had a joint transaction, in which anybody's job may have
     * been at fault. */
    bool was_joint;
    /* Non-transactional only: the start row may have committed; the statement may have begun. */
    bool start_written;
    bool begun;
    /* Non-transactional ENDING_COMMITTED only: the journal row could not be written. */
    bool unjournaled;
    /* ENDING_COMMITTED only: when the commit has settled the group too, or 0. */
    int64_t settled_at_us;
    /* For `max_wal_rate`: the server's place in its log before and after the steps, or 0. */
    int64_t wal_from, wal_to;
    /* ENDING_COMMITTED: one for each step. Otherwise one, with the times and any failure. The array
     * and the details belong to whoever holds the ending. */
    struct detail **details;
    uint32_t detail_count;
};

void ending_clear(struct ending *ending);
