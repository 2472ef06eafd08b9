#include "engine/adopt.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/owned.h"
#include "engine/queues.h"
#include "pg/connection.h"

enum {
    LOADING_MAX = 128,
    /* Beyond max_groups, so that a full node can still stop a group. */
    URGENT_ROOM = 128,
    OVERDUE_PAUSE_MS = 100,
    RELOAD_DELAY_MS = 200,
};

struct adoption {
    struct node *node;
    struct chore chore;
    struct event *timer;
    int64_t timer_at_us; /* monotonic */
    uint32_t asked;      /* the room that was offered last */
    bool backlog;
    bool crowded; /* the last offer was taken up in full, and more groups wait */
};

static uint32_t room_below(const struct node *node, uint64_t limit)
{
    uint64_t taken = (uint64_t)HASH_COUNT(node->owned) + node->accepting;
    uint64_t room = limit > taken && !node->engine->stop ? limit - taken : 0;
    uint32_t readable = node->loading < LOADING_MAX ? LOADING_MAX - node->loading : 0;
    return room < readable ? (uint32_t)room : readable;
}

static void compose(struct node *node, struct pg_request *request)
{
    uint64_t max_groups = node->engine->settings.max_groups;
    CLEANUP(buffer_free) struct buffer queue_rooms = {0};
    queues_put_rooms(node, &queue_rooms);
    struct capacity capacity = {room_below(node, max_groups + URGENT_ROOM),
                                room_below(node, max_groups), queue_rooms.data};
    node->adoption->asked = capacity.room;
    store_adopt(request, node->id, &capacity);
}

static void read_group(void *context);

static void on_read(void *context, struct loaded *snapshot, const struct error *error)
{
    struct loaded *loaded = context;
    if (loaded->node && snapshot) {
        loaded_take_body(loaded, snapshot);
        owned_start(loaded);
    } else if (loaded->node && error->code == ERROR_UNAVAILABLE) {
        engine_defer(loaded->engine, RELOAD_DELAY_MS, read_group, loaded);
        return;
    } else if (loaded->node && error->code == ERROR_OVERLOADED) {
        owned_give_up(loaded, RELEASE_TO_REST);
    } else if (loaded->node) {
        const struct log_field fields[] = {{"key", loaded->row.key}, {"message", error->message}};
        log_event(LOG_LEVEL_ERROR, "unreadable", fields, COUNT_OF(fields));
        owned_give_up(loaded, RELEASE_UNREADABLE);
    }
    loaded_release(loaded);
}

static void read_group(void *context)
{
    struct loaded *loaded = context;
    if (loaded->node) {
        loaded_read_to_run(loaded->engine, loaded->row.id, on_read, loaded);
    } else {
        loaded_release(loaded);
    }
}

/* Each heartbeat brings the next such time again, which sets the timer right after a step. */
static void wake_at(struct adoption *adoption, int64_t home_us)
{
    int64_t at_us = home_us - timestamp_offset_us();
    if (home_us == 0 || (adoption->timer_at_us != 0 && adoption->timer_at_us <= at_us)) {
        return;
    }
    int64_t delay_us = at_us - timestamp_monotonic_us();
    adoption->timer_at_us = at_us;
    pg_timer_set(adoption->timer, delay_us > 0 ? delay_us / US_PER_MS + 1 : 0);
}

static void on_adopted(struct node *node, const struct written *written)
{
    struct adoption *adoption = node->adoption;
    struct group_row row;
    uint32_t count = 0;
    for (; group_row_read(written->results[ADOPT_GROUP_ROWS], (int)count, &row); count++) {
        struct loaded *loaded = loaded_new(node->engine, &row);
        owned_add(node, loaded);
        read_group(loaded);
    }
    struct row columns = row_at(written->results[ADOPT_PENDING_WORK], 0);
    struct pending_work pending_work = pending_work_read(&columns);
    adoption->backlog = pending_work.backlog;
    adoption->crowded = pending_work.backlog && count >= adoption->asked;
    /* What is overdue and was not taken waits for room, or is locked by a peer. */
    int64_t soon_us = timestamp_now_us() + OVERDUE_PAUSE_MS * US_PER_MS;
    bool stuck =
        count == 0 && pending_work.wake_at_us != 0 && pending_work.wake_at_us <= timestamp_now_us();
    wake_at(adoption, stuck ? soon_us : pending_work.wake_at_us);
}

void adoption_hurry(struct adoption *adoption)
{
    if (!adoption->node->engine->stop) {
        chore_ask(&adoption->chore);
    }
}

void adoption_review(struct adoption *adoption)
{
    const struct node *node = adoption->node;
    if (adoption->backlog && node->loading <= LOADING_MAX / 2 &&
        room_below(node, node->engine->settings.max_groups) > 0) {
        chore_ask(&adoption->chore);
    }
}

void adoption_expect(struct adoption *adoption, struct pending_work pending_work)
{
    adoption->backlog |= pending_work.backlog;
    wake_at(adoption, pending_work.wake_at_us);
    if (pending_work.backlog) {
        adoption_review(adoption);
    }
}

bool adoption_lacks_room(const struct adoption *adoption)
{
    const struct node *node = adoption->node;
    return adoption->backlog && HASH_COUNT(node->owned) >= node->engine->settings.max_groups;
}

bool adoption_is_idle(const struct adoption *adoption)
{
    return !adoption->backlog && !adoption->chore.busy && adoption->node->loading == 0;
}

bool adoption_has_room(const struct adoption *adoption)
{
    const struct node *node = adoption->node;
    uint64_t offered = adoption->backlog && adoption->chore.busy ? adoption->asked : 0;
    return !adoption->crowded &&
           HASH_COUNT(node->owned) + node->accepting + offered < node->engine->settings.max_groups;
}

static void on_timer(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    struct adoption *adoption = context;
    adoption->timer_at_us = 0;
    adoption_hurry(adoption);
}

struct adoption *adoption_new(struct node *node)
{
    struct adoption *adoption = memory_zeroed(1, sizeof *adoption);
    adoption->node = node;
    adoption->chore = (struct chore){node, compose, on_adopted};
    adoption->timer = evtimer_new(node->engine->base, on_timer, adoption);
    return adoption;
}

void adoption_free(struct adoption *adoption)
{
    if (adoption) {
        event_free(adoption->timer);
        free(adoption);
    }
}
