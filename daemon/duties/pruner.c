#include "duties/pruner.h"

#include <stdlib.h>
#include <string.h>

#include "base/invariant.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "home/rehash.h"
#include "protocol/fingerprint.h"
#include "runner/target.h"
#include "store/journal.h"
#include "store/retention.h"

enum {
    FIRST_PASS_MS = 10000, /* at the latest, so that restarts cannot keep putting it off */
    STEP_PAUSE_MS = 5,
    CLAIM_MIN_MS = 1000,
};

/* A pass goes through these in order. It goes back to STAGE_REHASH while more groups have expired,
 * and ends early if the home fails. */
enum stage {
    STAGE_IDLE,               /* between passes */
    STAGE_REHASH,             /* old fingerprints of expired groups are hashed anew */
    STAGE_MARK,               /* some expired groups are hidden */
    STAGE_JOURNALS,           /* their journal rows are deleted, target by target */
    STAGE_RECORDS,            /* then their outcomes and journal rows in the home */
    STAGE_GROUP_ROWS,         /* then the groups themselves */
    STAGE_SWEEP_KEYS,         /* expired key records are deleted */
    STAGE_SWEEP_HOME,         /* then old requests and other leftovers in the home */
    STAGE_SWEEP_HOME_JOURNAL, /* then expired job keys and fences in the home */
    STAGE_SWEEP_TARGETS,      /* then the same, target by target */
};

/* What a pass has learned of a target. */
enum visit {
    VISIT_NONE,
    VISIT_MADE,
    VISIT_FAILED,
};

struct pruner {
    struct home *home;
    struct runner *runner;
    const struct calls *calls;
    struct timer *timer;
    enum stage stage;
    uint32_t target;
    int64_t pass_began_us;
    enum visit *visits; /* by target number */
    size_t visit_count;
    struct arena arena;
    struct expired groups[EXPIRED_GROUPS_MAX];
    size_t group_count;
    struct id stale[EXPIRED_GROUPS_MAX]; /* whose fingerprints are to be hashed anew */
    size_t stale_count;
};

static void set_stage(struct pruner *pruner, enum stage stage)
{
    INVARIANT(stage == STAGE_IDLE || stage == pruner->stage + 1 ||
              (pruner->stage == STAGE_MARK && stage == STAGE_SWEEP_KEYS) ||
              (pruner->stage == STAGE_GROUP_ROWS && stage == STAGE_REHASH));
    pruner->stage = stage;
}

static enum visit *visit_of(struct pruner *pruner, uint32_t target)
{
    if (target >= pruner->visit_count) {
        pruner->visits = memory_resize(pruner->visits, target + 1, sizeof *pruner->visits);
    }
    while (target >= pruner->visit_count) {
        pruner->visits[pruner->visit_count++] = VISIT_NONE;
    }
    return &pruner->visits[target];
}

static bool ran_on(const struct expired *group, const struct target *target)
{
    for (size_t i = 0; i < group->targets.count; i++) {
        if (strcmp(group->targets.names[i], target->name) == 0) {
            return true;
        }
    }
    return false;
}

static void end_pass(struct pruner *pruner)
{
    set_stage(pruner, STAGE_IDLE);
    pruner->visit_count = 0;
    pruner->group_count = 0;
    pruner->stale_count = 0;
    arena_free(&pruner->arena);
    timer_set_ms(pruner->timer, pruner->home->settings.prune_interval_ms);
}

static void take_marked(struct pruner *pruner, const PGresult *result)
{
    arena_free(&pruner->arena);
    pruner->group_count = (size_t)PQntuples(result);
    for (size_t i = 0; i < pruner->group_count; i++) {
        struct expired *group = &pruner->groups[i];
        *group = expired_read(result, (int)i, &pruner->arena);
        for (size_t t = 0; t < group->targets.count; t++) {
            target_named(pruner->runner, group->targets.names[t]);
        }
    }
    set_stage(pruner, pruner->group_count > 0 ? STAGE_JOURNALS : STAGE_SWEEP_KEYS);
    pruner->target = 0;
}

static void take_stale(struct pruner *pruner, const PGresult *result)
{
    for (int i = 0; i < PQntuples(result); i++) {
        struct pg_row row = pg_row(result, i);
        pruner->stale[pruner->stale_count++] = pg_read_id(&row, "id");
    }
    set_stage(pruner, STAGE_MARK);
}

static void on_rehashed(void *context, const struct error *error)
{
    struct pruner *pruner = context;
    if (pruner->home->closing) {
        return;
    }
    if (error) {
        log_message(LOG_LEVEL_WARNING, "prune_failed", "%s", error->message);
        end_pass(pruner);
    } else {
        timer_set_ms(pruner->timer, 0);
    }
}

static bool is_remote(enum stage stage)
{
    return stage == STAGE_JOURNALS || stage == STAGE_SWEEP_TARGETS;
}

static void move_on(struct pruner *pruner, const struct pg_reply *reply)
{
    if (pruner->stage == STAGE_REHASH) {
        take_stale(pruner, pg_result(reply, &sql_expired_with_old_fingerprints));
        return;
    }
    if (pruner->stage == STAGE_MARK) {
        take_marked(pruner, pg_result(reply, &sql_mark_expired));
        return;
    }
    if (pruner->stage == STAGE_GROUP_ROWS) {
        set_stage(pruner,
                  pruner->group_count == EXPIRED_GROUPS_MAX ? STAGE_REHASH : STAGE_SWEEP_KEYS);
        return;
    }
    if (pruning_has_more(reply)) {
        return;
    }
    if (is_remote(pruner->stage)) {
        *visit_of(pruner, pruner->target++) = VISIT_MADE;
    } else {
        set_stage(pruner, pruner->stage + 1);
        pruner->target = 0;
    }
}

static void on_step(void *context, const struct pg_reply *reply)
{
    struct pruner *pruner = context;
    if (pruner->home->closing) {
        return;
    }
    if (reply->status == PG_OK) {
        move_on(pruner, reply);
    } else if (!is_remote(pruner->stage)) {
        log_message(LOG_LEVEL_WARNING, "prune_failed", "%s", reply->error.message);
        end_pass(pruner);
        return;
    } else if (journal_is_absent(reply)) {
        pruner->target++;
    } else if (journal_is_outdated(reply) &&
               !target_at(pruner->runner, pruner->target)->route.found) {
        target_wake(target_at(pruner->runner, pruner->target));
        *visit_of(pruner, pruner->target) = VISIT_FAILED;
    } else {
        log_message(LOG_LEVEL_WARNING, "prune_failed", "target %s: %s",
                    target_at(pruner->runner, pruner->target)->name, reply->error.message);
        *visit_of(pruner, pruner->target) = VISIT_FAILED;
    }
    timer_set_ms(pruner->timer, STEP_PAUSE_MS);
}

/* A target that this daemon does not know may be known to a peer, but is not waited for for ever.
 * It may also have been renamed, so in the end the rows are looked for on every target. */
static bool prune_journal(struct pruner *pruner, const struct target *target)
{
    bool reachable = target->configured && *visit_of(pruner, pruner->target) != VISIT_FAILED;
    struct prune_list list = {0};
    for (size_t i = 0; i < pruner->group_count; i++) {
        struct expired *group = &pruner->groups[i];
        bool named = ran_on(group, target);
        if (reachable && (named || group->long_ago)) {
            prune_list_add(&list, group->id, group->forgotten);
        } else if (named) {
            group->kept |= target->configured || !group->long_ago;
        }
    }
    if (list.groups.length == 0) {
        return false;
    }
    struct pg_request *request = pruning_request_new();
    store_prune_rows(request, false, &list, pruner->home->installation);
    pg_pool_send(target->admin, request, on_step, pruner);
    return true;
}

/* Fence rows alone are not worth opening a connection for. */
static bool sweep_target(struct pruner *pruner, const struct target *target)
{
    int64_t lifetime_ms = pruner->home->settings.job_key_retain_ms;
    enum visit visit = *visit_of(pruner, pruner->target);
    if (!target->configured || visit == VISIT_FAILED ||
        (visit == VISIT_NONE && lifetime_ms == SPEC_RETAIN_FOREVER)) {
        return false;
    }
    struct pg_request *request = pruning_request_new();
    store_sweep_target(request, lifetime_ms, pruner->home->installation);
    pg_pool_send(target->admin, request, on_step, pruner);
    return true;
}

/* False when no target is left for this stage. */
static bool step_on_targets(struct pruner *pruner)
{
    for (; pruner->target < target_count(pruner->runner); pruner->target++) {
        const struct target *target = target_at(pruner->runner, pruner->target);
        if (target->configured && !target->remote) {
            continue;
        }
        if (pruner->stage == STAGE_JOURNALS ? prune_journal(pruner, target)
                                            : sweep_target(pruner, target)) {
            return true;
        }
    }
    return false;
}

static struct prune_list list_expired(const struct pruner *pruner, bool with_kept)
{
    struct prune_list list = {0};
    for (size_t i = 0; i < pruner->group_count; i++) {
        const struct expired *group = &pruner->groups[i];
        if (with_kept || !group->kept) {
            prune_list_add(&list, group->id, group->forgotten);
        }
    }
    return list;
}

static void step_at_home(struct pruner *pruner)
{
    const struct engine_settings *settings = &pruner->home->settings;
    int64_t claim_ms =
        settings->prune_interval_ms > CLAIM_MIN_MS ? settings->prune_interval_ms : CLAIM_MIN_MS;
    struct prune_list list;
    CLEANUP(buffer_free) struct buffer asked_about = {0};
    struct pg_request *request = pruning_request_new();
    switch (pruner->stage) {
    case STAGE_REHASH:
        pg_request_query(request,
                         SQL(expired_with_old_fingerprints, .at = pg_time(pruner->pass_began_us),
                             .limit = pg_integer(EXPIRED_GROUPS_MAX),
                             .version = pg_integer(FINGERPRINT_VERSION)));
        break;
    case STAGE_MARK:
        calls_list_groups(pruner->calls, &asked_about);
        pg_request_query(request,
                         SQL(mark_expired, .at = pg_time(pruner->pass_began_us),
                             .again_at = pg_time(timestamp_now_us() + claim_ms * US_PER_MS),
                             .asked_about = pg_array(&asked_about),
                             .limit = pg_integer(EXPIRED_GROUPS_MAX),
                             .version = pg_integer(FINGERPRINT_VERSION)));
        break;
    case STAGE_RECORDS:
        list = list_expired(pruner, true);
        store_prune_rows(request, true, &list, pruner->home->installation);
        break;
    case STAGE_GROUP_ROWS:
        list = list_expired(pruner, false);
        store_prune_group_rows(request, &list);
        break;
    case STAGE_SWEEP_KEYS:
        pg_request_query(request,
                         SQL(sweep_keys, .retain_ms = pg_if(settings->key_retain_ms >= 0,
                                                            pg_bigint(settings->key_retain_ms))));
        break;
    case STAGE_SWEEP_HOME:
        pg_request_query(request,
                         SQL(sweep_home, .retain_ms = pg_bigint(settings->request_retain_ms)));
        break;
    default:
        store_sweep_target(request, settings->job_key_retain_ms, pruner->home->installation);
        break;
    }
    pg_pool_send(pruner->home->reads, request, on_step, pruner);
}

static void on_timer(void *context)
{
    struct pruner *pruner = context;
    if (!home_node(pruner->home) || pruner->home->stopping) {
        end_pass(pruner);
        return;
    }
    if (pruner->stage == STAGE_IDLE) {
        set_stage(pruner, STAGE_REHASH);
        pruner->pass_began_us = timestamp_now_us();
    }
    if (pruner->stale_count > 0) {
        rehash_fingerprint(pruner->home, pruner->stale[--pruner->stale_count], on_rehashed, pruner);
        return;
    }
    if (is_remote(pruner->stage) && step_on_targets(pruner)) {
        return;
    }
    if (pruner->stage == STAGE_SWEEP_TARGETS) {
        end_pass(pruner);
        return;
    }
    if (pruner->stage == STAGE_JOURNALS) {
        set_stage(pruner, STAGE_RECORDS);
    }
    step_at_home(pruner);
}

void pruner_reschedule(struct pruner *pruner)
{
    int64_t interval_ms = pruner->home->settings.prune_interval_ms;
    if (pruner->stage == STAGE_IDLE && !pruner->home->settings.is_private) {
        timer_set_ms(pruner->timer, interval_ms < FIRST_PASS_MS ? interval_ms : FIRST_PASS_MS);
    }
}

struct pruner *pruner_new(struct home *home, struct runner *runner, const struct calls *calls)
{
    struct pruner *pruner = memory_zeroed(1, sizeof *pruner);
    pruner->home = home;
    pruner->runner = runner;
    pruner->calls = calls;
    pruner->timer = timer_new(home->base, on_timer, pruner);
    pruner_reschedule(pruner);
    return pruner;
}

void pruner_free(struct pruner *pruner)
{
    timer_free(pruner->timer);
    arena_free(&pruner->arena);
    free(pruner->visits);
    free(pruner);
}
