#include "calls/reconcile/journal_check.h"

void journal_check_add(struct journal_check *journal_check, struct group *group,
                       const struct journal_row *row, struct detail *detail)
{
    const struct fact *fact = &row->fact;
    group_apply_journal(group, fact);
    if (fact->generation < journal_check->recorded.generation) {
        journal_check->earlier_rows += fact->kind != FACT_START;
    } else if (fact->generation > journal_check->generation) {
        journal_check->generation = fact->generation;
        journal_check->committed_at_us = journal_check->undone_at_us = 0;
        journal_check->started = false;
    }
    if (fact->generation != journal_check->generation) {
        detail_free(detail);
    } else if (fact->kind == FACT_DO) {
        journal_check->committed_at_us = row->committed_at_us;
        detail_free(journal_check->run);
        journal_check->run = detail;
    } else {
        journal_check->started |= fact->kind == FACT_START;
        journal_check->undone_at_us =
            fact->kind == FACT_UNDO ? row->committed_at_us : journal_check->undone_at_us;
        detail_free(detail);
    }
}

/* The journal is read after the record, so it may be ahead of an unsettled group but never behind.
 */
enum finding journal_check_judge(const struct journal_check *journal_check,
                                 const struct entry *entry, bool settled)
{
    const struct job_status *recorded = &journal_check->recorded;
    if (!journal_check->read) {
        return FINDING_NONE;
    }
    if (journal_check->generation > recorded->generation) {
        return settled ? FINDING_UNEXPECTED : FINDING_NONE;
    }
    bool committed = journal_check->committed_at_us != 0;
    bool undone = journal_check->undone_at_us != 0;
    /* A commit in the home has no record but its row. Losing that leaves a job that never ended. */
    bool fulfilled =
        recorded->state == JOB_FULFILLED || (settled && recorded->state <= JOB_RUNNING);
    /* A job without a transaction may have been resolved, and then has only its start row. */
    bool vouched = committed || (journal_check->started && recorded->state == JOB_FULFILLED);
    /* A transaction's generation ends with a commit and its undo; a chunk's also with a split. */
    bool past_is_whole =
        !entry->transactional || journal_check->earlier_rows == 2 * recorded->generation ||
        (entry->expansion == EXPANSION_TABLE && journal_check->earlier_rows % 2 == 0);
    if ((fulfilled && !vouched) || (recorded->effect == EFFECT_UNDONE && !undone) ||
        !past_is_whole) {
        return FINDING_MISSING;
    }
    bool ahead = (committed && !fulfilled) || (undone && recorded->effect != EFFECT_UNDONE);
    return settled && ahead ? FINDING_UNEXPECTED : FINDING_NONE;
}

void journal_check_clear(struct journal_check *journal_check)
{
    detail_free(journal_check->run);
    detail_free(journal_check->recorded_run);
    detail_free(journal_check->recorded_undo);
    *journal_check = (struct journal_check){0};
}
