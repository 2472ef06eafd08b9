/* Claiming a job key takes the transaction's snapshot, which must not come before a script's LOCK
 * TABLE. So such a script claims its key only to learn that it is free, rolls back, runs, and then
 * claims it for good. The key's uniqueness still lets only one execution commit. */
#include "base/memory.h"
#include "exec/run.h"

/* The way back to CLAIM_USUAL is keys_clear, when the run starts over. */
static void set_stage(struct run *run, enum late_claim stage)
{
    INVARIANT(stage != CLAIM_USUAL);
    INVARIANT(run->keys.late == (stage == CLAIM_LAST ? CLAIM_DUE : CLAIM_USUAL));
    run->keys.late = stage;
}

static void start_over(struct run *run)
{
    run->restart.wanted = true;
    run_roll_back(run);
}

static void on_login_path(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (run_check(run, step, result)) {
        run->keys.login_path = memory_string(pg_sole_text(result));
    }
}

bool late_claim_skips_first(struct run *run)
{
    if (run->restart.key_was_free) {
        run->restart.key_was_free = false;
        set_stage(run, CLAIM_DUE);
        /* The key records the search_path, and the reset after the script would take away one
         * that a login trigger has set. */
        if (run->slot->single_use) {
            session_read_setting(run, "search_path", on_login_path, NO_STEP);
        }
    } else if (run_entry(run, 0)->run.script && (run->use.locks || run->use.opaque)) {
        set_stage(run, CLAIM_TRIAL);
    }
    return run->keys.late == CLAIM_DUE;
}

/* The job's result is set aside, since a replay would overwrite it with the key holder's. */
void late_claim_send(struct run *run)
{
    set_stage(run, CLAIM_LAST);
    run->keys.own_detail = run->capture.details[0];
    run->capture.details[0] = NULL;
    if (run->keys.login_path) {
        session_send_setting(run, "search_path", run->keys.login_path, NO_STEP, true);
    }
    keys_claim(run);
}

bool late_claim_take_answer(struct run *run)
{
    bool claimed = run->keys.claimed > 0;
    if (run->keys.late == CLAIM_TRIAL && claimed) {
        run->restart.key_was_free = true;
        start_over(run);
        return true;
    }
    if (run->keys.late != CLAIM_LAST) {
        return false;
    }
    detail_free(run->capture.details[0]);
    run->capture.details[0] = run->keys.own_detail;
    run->keys.own_detail = NULL;
    if (claimed) {
        commit_approach(run);
    } else {
        start_over(run);
    }
    return true;
}
