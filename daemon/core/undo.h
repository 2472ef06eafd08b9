/* Running a rejected group's undos: one at a time, until one fails. */
#pragma once

#include "core/pending_writes.h"

/* It only ever moves to the next. */
enum undo_stage {
    UNDO_NOT_BEGUN, /* no undo is owed, or the group has not durably ended */
    UNDO_ORDERING,  /* from ACTION_ORDER_UNDO to core_undo_ordered */
    UNDO_UNDER_WAY, /* the undos run in `order` */
};

struct undo_run {
    bool possible; /* some entry has an undo */
    enum undo_stage stage;
    uint32_t left; /* applied jobs that have an undo which has not ended */
    bool failed;
    uint32_t *order;
    size_t order_count, order_next;
    uint32_t job; /* whose turn it is, or NO_JOB */
    uint32_t group_target;
    int64_t resume_at_us;
};

bool undo_is_owed(const struct active_group *active);
void undo_review(struct active_group *active);
/* `commits` is as for core_undo_ordered. */
void undo_begin(struct active_group *active, const uint32_t *commits, size_t count);
