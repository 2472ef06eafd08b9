/* What one job's journal rows say, held against its group's record. No I/O. */
#pragma once

#include "core/group.h"
#include "store/journal.h"

struct journal_check {
    bool read;                  /* its target's journal answered */
    struct job_status recorded; /* before any row was taken into account */
    uint32_t generation;        /* the latest that is recorded or has a row */
    int64_t committed_at_us;    /* these three are of that generation */
    int64_t undone_at_us;
    bool started;
    uint32_t earlier_rows; /* commits and undos before the recorded generation */
    struct detail *run;    /* from the journal; or NULL. Whoever holds the check owns these */
    struct detail *recorded_run;
    struct detail *recorded_undo;
};

enum finding {
    FINDING_NONE,
    FINDING_MISSING,
    FINDING_UNEXPECTED,
};

/* Takes in one of the job's rows, and applies it to the group. Takes the detail, if any. */
void journal_check_add(struct journal_check *journal_check, struct group *group,
                       const struct journal_row *row, struct detail *detail);
enum finding journal_check_judge(const struct journal_check *journal_check,
                                 const struct entry *entry, bool settled);
void journal_check_clear(struct journal_check *journal_check);
