/* Claiming a job key takes the transaction's snapshot, which must not come before a script's LOCK
 * TABLE. So such a script claims its key only to learn that it is free, rolls back, runs, and then
 * claims it for good. The key's uniqueness still lets only one execution commit. */
#include "base/memory.h"
#include "exec/internal.h"

static void start_over(struct run *run)
{
    run->again = true;
    run_roll_back(run);
}

static void on_login_path(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (run_check(run, step, result)) {
        run->progress.login_path = memory_string(PQgetvalue(result, 0, 0));
    }
}

bool late_claim_skips_first(struct run *run)
{
    struct progress *progress = &run->progress;
    if (run->key_was_free) {
        run->key_was_free = false;
        progress->claim = CLAIM_DUE;
        /* The key records it, and the reset after the script takes a login trigger's away. */
        if (run->slot->single_use) {
            session_read_setting(run, "search_path", on_login_path, NO_STEP);
        }
    } else if (run_entry(run, 0)->run.script && footprint_may_lock(&run->footprint)) {
        progress->claim = CLAIM_TRIAL;
    }
    return progress->claim == CLAIM_DUE;
}

/* The job's result is kept out of the way of a holder's, which a replay would put in its place. */
void late_claim_send(struct run *run)
{
    struct progress *progress = &run->progress;
    progress->claim = CLAIM_LAST;
    progress->own_detail = progress->details[0];
    progress->details[0] = NULL;
    if (progress->login_path) {
        session_send_setting(run, "search_path", progress->login_path, NO_STEP, true);
    }
    keys_claim(run);
}

bool late_claim_take_answer(struct run *run)
{
    struct progress *progress = &run->progress;
    bool claimed = progress->claimed > 0;
    if (progress->claim == CLAIM_TRIAL && claimed) {
        run->key_was_free = true;
        start_over(run);
        return true;
    }
    if (progress->claim != CLAIM_LAST) {
        return false;
    }
    detail_free(progress->details[0]);
    progress->details[0] = progress->own_detail;
    progress->own_detail = NULL;
    (claimed ? commit_approach : start_over)(run);
    return true;
}
