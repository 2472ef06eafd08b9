#include "core/own_groups.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"

enum {
    /* A group has no owner for a moment whenever it passes from one daemon to another. */
    STALL_AFTER_MS = 1500,
    /* A long sequence has an adoption for each group, and a review reads them all. */
    REVIEW_EVERY_MS = 250,
    /* A command waits for a `run_at` that is no further off. */
    START_WITHIN_MS = 60000,
};

static struct own_group *find(const struct own_groups *own, struct id id)
{
    struct own_group *group;
    HASH_FIND(hh, own->all, &id, sizeof id, group);
    return group;
}

static void set_obstacle(struct own_group *group, char *obstacle, int64_t now_us)
{
    if (!obstacle || !group->obstacle || strcmp(obstacle, group->obstacle) != 0) {
        group->obstacle_since_us = now_us;
    }
    free(group->obstacle);
    group->obstacle = obstacle;
    group->stalled = now_us - group->obstacle_since_us >= STALL_AFTER_MS * US_PER_MS;
}

bool own_groups_note_call(struct own_groups *own, struct id id, enum method method)
{
    bool changes = method == METHOD_SUBMIT || method == METHOD_RETRY || method == METHOD_UNDO ||
                   method == METHOD_ABORT || method == METHOD_RESUME;
    if (!changes && method != METHOD_WAIT) {
        return false;
    }
    struct own_group *group = find(own, id);
    bool is_new = !group;
    if (is_new) {
        group = memory_zeroed(1, sizeof *group);
        group->id = id;
        HASH_ADD(hh, own->all, id, sizeof group->id, group);
    }
    /* The answer that is on its way may be from before this call began a new round. */
    group->unconfirmed = false;
    if (changes) {
        set_obstacle(group, NULL, 0);
    }
    return is_new || changes;
}

bool own_groups_begin_review(struct own_groups *own, int64_t now_us)
{
    if (!own->reviewing && now_us < own->review_at_us) {
        return false;
    }
    own->reviewing = true;
    own->review_at_us = now_us + REVIEW_EVERY_MS * US_PER_MS;
    for (struct own_group *group = own->all; group; group = group->hh.next) {
        group->unconfirmed = true;
    }
    return true;
}

char *own_groups_obstacle(const struct own_state *state, int64_t home_us)
{
    char time[TIMESTAMP_TEXT_SIZE];
    if (state->has_owner) {
        return NULL;
    }
    if (state->holder) {
        return memory_format("the group \"%s\" holds its sequence", state->holder);
    }
    if (state->unowned_head && !state->has_service) {
        return memory_format("it comes after the group \"%s\", which no daemon runs",
                             state->unowned_head);
    }
    if (state->paused) {
        return memory_string("it is paused");
    }
    if (state->start_at_us - home_us > START_WITHIN_MS * US_PER_MS && !state->stopping) {
        return memory_format("it is not due before %s, which is more than a minute away",
                             timestamp_format(state->start_at_us, time));
    }
    if (state->queue_paused) {
        return memory_format("the queue \"%s\" is paused", state->queue);
    }
    if (state->queue_lacks_owner) {
        return memory_format("the queue \"%s\" has a limit, which only a service can keep, and "
                             "none is running",
                             state->queue);
    }
    if (state->missing_target) {
        return memory_format("no running daemon has its target \"%s\"", state->missing_target);
    }
    return NULL;
}

void own_groups_review(struct own_groups *own, const struct own_state *state, int64_t home_us,
                       int64_t now_us)
{
    struct own_group *group = find(own, state->id);
    if (group) {
        group->unconfirmed = false;
        set_obstacle(group, own_groups_obstacle(state, home_us), now_us);
    }
}

void own_groups_end_review(struct own_groups *own)
{
    struct own_group *group = own->all;
    own->reviewing = false;
    HASH_CLEAR(hh, own->all);
    for (struct own_group *next; group; group = next) {
        next = group->hh.next;
        if (group->unconfirmed) {
            free(group->obstacle);
            free(group);
        } else {
            HASH_ADD(hh, own->all, id, sizeof group->id, group);
        }
    }
}

void own_groups_clear(struct own_groups *own)
{
    own_groups_begin_review(own, own->review_at_us);
    own_groups_end_review(own);
}

const char *own_groups_stall(const struct own_groups *own, struct id id)
{
    const struct own_group *group = find(own, id);
    return group && group->stalled ? group->obstacle : NULL;
}
