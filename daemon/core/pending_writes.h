/* From observed to durable. What a group has yet to store gathers here (pending_writes.c), goes to
 * the home one record at a time, and is shown once it is stored (record.c). */
#pragma once

#include "core/core.h"

struct active_group;

enum {
    RECORD_FACTS_MAX = 2000,
    RECORD_BYTES_MAX = 1024 * 1024,
};

/* A fact on its way to the home. If it has no detail, one is made from the other members. */
struct pending_outcome {
    struct fact fact;
    uint32_t group_target;
    enum failure_code failure;
    bool journaled; /* the fact needs no record, as that of a commit in the home's journal */
    bool awaited;   /* a JOB_WAITING fact whose job may not start before it is recorded */
    /* Or NULL. It is applied once it is recorded, and belongs to the pending writes. */
    struct cut *cut;
    int64_t rows_changed;
    int64_t started_at_us;
    int64_t at_us;
    int64_t cancel_requested_at_us;
};

/* Only record.c changes it, each time to the next, and from the last to the first. */
enum record_stage {
    RECORD_IDLE,  /* there is nothing to store */
    RECORD_ASKED, /* from ACTION_RECORD to core_record */
    RECORD_OUT,   /* from core_record to core_recorded */
};

struct pending_writes {
    struct pending_outcome *outcomes; /* the unrecorded ones are those from `first` on */
    size_t first, count, capacity;
    size_t bytes;      /* of the details that are in no record yet */
    uint64_t recorded; /* outcomes so far; an outcome's number is its place in this count */
    /* The verdict and `stopped` are stored no earlier than this many outcomes. */
    uint64_t verdict_after, stopped_after;
    enum record_stage stage;
    size_t sent;                /* the outcomes that the record which is out stands for */
    size_t cut_stored;          /* how many new jobs of the first outcome's cut are */
    size_t cut_jobs, cut_bytes; /* that all the cuts here will add to the group */
    struct record record;
    struct fact *facts;
};

static inline size_t pending_outcome_size(const struct pending_outcome *outcome)
{
    return outcome->fact.detail ? detail_size(outcome->fact.detail) : 0;
}

/* An ending, now, of a step that is in no attempt. */
struct pending_outcome pending_outcome_of(const struct active_group *active, uint32_t job,
                                          enum step_kind kind, enum job_state state);
/* Notes what the job of a fulfilled outcome has changed. `detail` may be NULL. */
void pending_outcome_count_rows(struct pending_outcome *outcome, const struct detail *detail);
/* Takes the detail. An outcome without one may cover any number of jobs. */
void pending_writes_add(struct active_group *active, struct pending_outcome outcome);
/* Shows the ending at once if the home's journal has it, and otherwise adds it. */
void pending_writes_add_ending(struct active_group *active, struct pending_outcome outcome);
/* The ending is durable: reports and watchers may have it. */
void pending_writes_show_ending(struct active_group *active, const struct pending_outcome *outcome);
/* How many outcomes have ever been added. */
uint64_t pending_writes_length(const struct pending_writes *writes);
bool pending_writes_is_full(const struct pending_writes *writes);

/* Asks for ACTION_RECORD if there is something to store. */
void record_review(struct active_group *active);
/* Makes `counts` what they will be once the ending is shown. */
void record_count_ending(struct counts *counts, const struct group *group,
                         const struct pending_outcome *outcome);
void record_compose(struct active_group *active);
void record_stored(struct active_group *active);
/* The home has the group as fulfilled and settled, so nothing that is pending will be stored. */
void record_settled_in_commit(struct active_group *active, int64_t at_us);
/* Frees the group's pending writes, and the record if one is out. */
void record_discard(struct active_group *active);
