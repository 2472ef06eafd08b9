#include "engine/evidence.h"

void evidence_add(struct evidence *evidence, struct group *group, const struct journal_row *row,
                  struct detail *detail)
{
    const struct fact *fact = &row->fact;
    group_apply_journal(group, fact);
    if (fact->generation < evidence->recorded.generation) {
        evidence->earlier_rows += fact->kind != FACT_START;
    } else if (fact->generation > evidence->generation) {
        evidence->generation = fact->generation;
        evidence->committed_at_us = evidence->undone_at_us = 0;
        evidence->started = false;
    }
    if (fact->generation != evidence->generation) {
        detail_free(detail);
    } else if (fact->kind == FACT_DO) {
        evidence->committed_at_us = row->committed_at_us;
        detail_free(evidence->run);
        evidence->run = detail;
    } else {
        evidence->started |= fact->kind == FACT_START;
        evidence->undone_at_us =
            fact->kind == FACT_UNDO ? row->committed_at_us : evidence->undone_at_us;
        detail_free(detail);
    }
}

/* The journal is read after the record, so it may be ahead of an unsettled group but never behind.
 */
enum finding evidence_weigh(const struct evidence *evidence, const struct entry *entry,
                            bool settled)
{
    const struct job_status *recorded = &evidence->recorded;
    if (!evidence->read) {
        return FINDING_NONE;
    }
    if (evidence->generation > recorded->generation) {
        return settled ? FINDING_UNEXPECTED : FINDING_NONE;
    }
    bool committed = evidence->committed_at_us != 0;
    bool undone = evidence->undone_at_us != 0;
    /* A commit in the home has no record but its row. Losing that leaves a job that never ended. */
    bool fulfilled =
        recorded->state == JOB_FULFILLED || (settled && recorded->state <= JOB_RUNNING);
    /* A job without a transaction may have been resolved, and then has only its start row. */
    bool vouched = committed || (evidence->started && recorded->state == JOB_FULFILLED);
    /* A transaction's generation ends with a commit and its undo. */
    bool past_is_whole =
        !entry->transactional || evidence->earlier_rows == 2 * recorded->generation;
    if ((fulfilled && !vouched) || (recorded->effect == EFFECT_UNDONE && !undone) ||
        !past_is_whole) {
        return FINDING_MISSING;
    }
    bool ahead = (committed && !fulfilled) || (undone && recorded->effect != EFFECT_UNDONE);
    return settled && ahead ? FINDING_UNEXPECTED : FINDING_NONE;
}

void evidence_clear(struct evidence *evidence)
{
    detail_free(evidence->run);
    detail_free(evidence->recorded_run);
    detail_free(evidence->recorded_undo);
    *evidence = (struct evidence){0};
}
