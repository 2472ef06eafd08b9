#include "engine/owned.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/adopt.h"
#include "engine/live.h"
#include "engine/queues.h"
#include "engine/report.h"
#include "engine/routes.h"
#include "engine/target.h"
#include "engine/wait.h"
#include "protocol/amendment.h"

enum {
    RESTS_MAX = 32, /* in one review */
    /* A takeover or a restart of a target is over sooner, and should not cost a whole rest. */
    STUCK_BEFORE_REST_MS = 2000,
    JOB_BYTES = 4,
};

struct loaded *owned_find(const struct node *node, const char *key)
{
    struct loaded *loaded;
    HASH_FIND_STR(node->owned, key, loaded);
    return loaded;
}

struct loaded *owned_running(const struct engine *engine, const char *key, const struct id *id)
{
    const struct node *node = engine_node(engine);
    struct loaded *loaded = node ? owned_find(node, key) : NULL;
    bool found = loaded && loaded->owned->started && (!id || id_equal(*id, loaded->row.id));
    return found ? loaded : NULL;
}

void owned_add(struct node *node, struct loaded *loaded)
{
    loaded_hold(loaded);
    loaded->node = node;
    loaded->owned = memory_zeroed(1, sizeof *loaded->owned);
    HASH_ADD_KEYPTR(hh, node->owned, loaded->row.key, strlen(loaded->row.key), loaded);
    node->loading++;
    queues_count(node, loaded->row.queue, 1);
}

static bool take_amendment(struct loaded *loaded)
{
    if (!loaded->owned->owes_amendment || loaded->comparisons > 0) {
        return false;
    }
    loaded->owned->owes_amendment = false;
    amendment_apply(loaded->spec, loaded->row.amendment);
    return true;
}

static void hand_controls_to_core(struct loaded *loaded)
{
    core_control(loaded->node->core, loaded->group, &loaded->row.controls,
                 timestamp_monotonic_us());
    engine_pump(loaded->engine);
}

void owned_amend(struct loaded *loaded)
{
    if (loaded->node && !loaded->node->lost && take_amendment(loaded)) {
        hand_controls_to_core(loaded);
    }
}

void owned_start(struct loaded *loaded)
{
    struct node *node = loaded->node;
    const struct spec *spec = loaded->spec;
    CLEANUP(memory_release)
    struct group_target_setup *group_targets =
        memory_zeroed(spec->target_count + 1, sizeof *group_targets);
    for (uint32_t i = 0; i < spec->target_count; i++) {
        const struct target *target = target_named(node->engine, spec->targets[i]);
        /* A node is fenced in the home before its groups are released. */
        group_targets[i] = (struct group_target_setup){target->number, target->remote,
                                                       target->remote && loaded->row.past_owners};
    }
    take_amendment(loaded);
    node->loading--;
    loaded->owned->bytes = spec->arena.size + (size_t)spec->job_count * JOB_BYTES;
    node->owned_bytes += loaded->owned->bytes;
    loaded->owned->started = true;
    loaded->owned->since_us = timestamp_monotonic_us();
    loaded->owned->unstuck_at_us = live_is_stuck(loaded->row.live) ? 0 : loaded->owned->since_us;
    core_add(node->core, loaded->group,
             &(struct admission){loaded, loaded->row.controls, group_targets, &loaded->legacy},
             loaded->owned->since_us);
    free(loaded->legacy.backoffs);
    loaded->legacy = (struct legacy){0};
    waiting_review(loaded);
    if (node->loading == 0) {
        adoption_review(node->adoption);
    }
    engine_pump(node->engine);
}

static void forget(struct loaded *loaded)
{
    struct node *node = loaded->node;
    HASH_DELETE(hh, node->owned, loaded);
    node->owned_bytes -= loaded->owned->bytes;
    queues_count(node, loaded->row.queue, -1);
    loaded->node = NULL;
    waiting_review(loaded);
    loaded_release(loaded);
}

bool owned_memory_is_full(const struct engine *engine)
{
    const struct node *node = engine_node(engine);
    return node && node->owned_bytes / 1024 / 1024 >= engine->settings.max_groups_mb;
}

void owned_give_up(struct loaded *loaded, enum release why)
{
    loaded->node->loading--;
    loaded->owned->releasing = why;
    owned_unload(loaded);
}

void owned_unload(struct loaded *loaded)
{
    struct node *node = loaded->node;
    if (loaded->owned->releasing) {
        record_ask(loaded);
    } else {
        report_remember(loaded);
    }
    forget(loaded);
    adoption_review(node->adoption);
}

void owned_drop_all(struct node *node)
{
    struct loaded *loaded;
    struct loaded *next;
    HASH_ITER (hh, node->owned, loaded, next) {
        forget(loaded);
    }
}

void owned_take_controls(struct node *node, struct group_row *row)
{
    struct loaded *loaded = owned_find(node, row->key);
    if (!loaded || !id_equal(loaded->row.id, row->id) ||
        loaded->row.state.round != row->state.round) {
        return;
    }
    const char *known = loaded->row.amendment;
    loaded->owned->owes_amendment |=
        row->amendment && (!known || strcmp(known, row->amendment) != 0);
    group_row_take_controls(&loaded->row, row);
    if (loaded->owned->started) {
        take_amendment(loaded);
        hand_controls_to_core(loaded);
    }
}

/* Groups that wait for a target or for `hold_while` must not keep all others out. */
static enum release reason_to_release(const struct loaded *loaded, int64_t now_us, bool crowded)
{
    const struct controls *controls = &loaded->row.controls;
    struct queue_state queue = queues_state(loaded->engine, loaded->row.queue);
    bool is_served = routes_serve(loaded->engine, loaded->spec);
    bool long_stuck = live_is_stuck(loaded->row.live) &&
                      now_us - loaded->owned->unstuck_at_us > STUCK_BEFORE_REST_MS * US_PER_MS;
    /* A group that is being stopped has to settle, paused or not, and often can without its
     * targets.
     */
    if (group_row_is_stopping(&loaded->row, timestamp_now_us())) {
        return long_stuck && !is_served ? RELEASE_TO_REST : RELEASE_NONE;
    }
    if (controls->paused || queue.paused || queue.elsewhere || !is_served) {
        return RELEASE_PLAIN;
    }
    return crowded && long_stuck ? RELEASE_TO_REST : RELEASE_NONE;
}

static bool row_is_stale(const struct loaded *loaded)
{
    const char *stored = loaded->row.live;
    if (memcmp(&loaded->row.counts, group_counts(loaded->group), sizeof(struct counts)) != 0) {
        return true;
    }
    CLEANUP(memory_release) char *live = live_describe(loaded);
    return live && stored ? strcmp(live, stored) != 0 : live != stored;
}

void owned_review(struct node *node, int64_t age_us)
{
    int64_t now_us = timestamp_monotonic_us();
    uint32_t rests = adoption_lacks_room(node->adoption) ? RESTS_MAX : 0;
    for (struct loaded *loaded = node->owned; loaded; loaded = loaded->hh.next) {
        struct owned *owned = loaded->owned;
        if (!live_is_stuck(loaded->row.live)) {
            owned->unstuck_at_us = now_us;
        }
        if (!owned->started || owned->releasing || owned->writing ||
            now_us - owned->since_us < age_us) {
            continue;
        }
        enum release why = reason_to_release(loaded, now_us, rests > 0);
        if (why != RELEASE_NONE && core_release(node->core, loaded->group)) {
            owned->releasing = why;
            rests -= why == RELEASE_TO_REST;
        } else if (row_is_stale(loaded)) {
            record_ask(loaded);
        }
    }
    engine_pump(node->engine);
}
