/* The rig's clock, and what it does with the core's actions. */
#include "base/memory.h"
#include "base/timestamp.h"
#include "support/rig_state.h"

struct rig rig;

int rig_set_up(void **state)
{
    (void)state;
    rig = (struct rig){.core = core_new(1), .now_us = RIG_START_US};
    rig_set_connections(16);
    return 0;
}

int rig_tear_down(void **state)
{
    (void)state;
    core_free(rig.core);
    for (size_t i = 0; i < rig.group_count; i++) {
        group_free(rig.groups[i].group);
        spec_free(rig.groups[i].spec);
    }
    buffer_free(&rig.requests);
    buffer_free(&rig.events);
    buffer_free(&rig.answer);
    return 0;
}

struct core *rig_core(void)
{
    return rig.core;
}

int64_t rig_now_us(void)
{
    return rig.now_us;
}

void rig_pass_us(int64_t duration_us)
{
    int64_t end_us = rig.now_us + duration_us;
    for (int64_t at_us; (at_us = core_wake_at_us(rig.core)) != 0 && at_us <= end_us;) {
        assert_true(at_us > rig.now_us);
        rig.now_us = at_us;
        core_tick(rig.core, at_us);
        rig_act();
    }
    rig.now_us = end_us;
}

void rig_set_clock_ms(int64_t home_offset_ms)
{
    core_set_clock(rig.core, home_offset_ms * US_PER_MS, rig.now_us);
    rig_act();
}

void rig_pass_ms(int64_t duration_ms)
{
    rig_pass_us(duration_ms * US_PER_MS);
}

void rig_set_connections(uint32_t connections)
{
    rig.connections = connections;
    for (uint32_t target = 0; target < RIG_TARGETS; target++) {
        core_set_target(rig.core, target, connections);
    }
    rig_act();
}

void rig_set_queue(const char *name, struct queue_rules rules)
{
    core_set_queue(rig.core, name, &rules, rig.now_us);
    rig_act();
}

void rig_set_home_down(bool down)
{
    rig.home_is_down = down;
    rig_act();
}

struct buffer *rig_answer(void)
{
    buffer_free(&rig.answer);
    return &rig.answer;
}

static const char *hand_over(struct buffer *trace)
{
    *rig_answer() = *trace;
    *trace = (struct buffer){0};
    return buffer_text(&rig.answer);
}

const char *rig_requests(void)
{
    rig_act();
    return hand_over(&rig.requests);
}

const char *rig_events(void)
{
    rig_act();
    return hand_over(&rig.events);
}

void rig_name_jobs(struct buffer *name, const struct rig_group *group, uint32_t first,
                   uint32_t last, bool undo)
{
    buffer_add_format(name, "%s%u", group->spec->key, first);
    if (last > first) {
        buffer_add_format(name, "-%u", last);
    }
    buffer_add_string(name, undo ? "u" : "");
}

static void trace(struct buffer *text, const char *verb, const char *object)
{
    buffer_add_format(text, "%s%s %s", text->length ? ", " : "", verb, object);
}

static void trace_event(const struct rig_group *group, const struct group_event *event)
{
    trace(&rig.events, event_type_name(event->type), event->job_count ? "" : group->spec->key);
    if (event->job_count > 0) {
        rig_name_jobs(&rig.events, group, event->job, event->job + event->job_count - 1,
                      event->undo);
    }
}

static struct rig_attempt *request(const char *verb, uint64_t id)
{
    struct rig_attempt *slot = rig.attempts;
    while (!slot->attempt || slot->attempt->id != id) {
        assert_true(++slot < rig.attempts + RIG_ATTEMPTS_MAX);
    }
    trace(&rig.requests, verb, slot->name);
    return slot;
}

static void order_undos(const struct rig_group *group)
{
    uint32_t *jobs = memory_zeroed(RIG_COMMITS_KEPT, sizeof *jobs);
    for (size_t i = 0; i < group->commit_count; i++) {
        jobs[i] = group->commits[group->commit_count - 1 - i];
    }
    core_undo_ordered(rig.core, group->group, jobs, group->commit_count, rig.now_us);
}

static void carry_out(const struct action *action)
{
    struct rig_group *group = action->context;
    switch (action->type) {
    case ACTION_RUN:
        rig.woken[action->target] = true;
        break;
    case ACTION_COMMIT:
        request("commit", action->attempt)->may_commit = true;
        break;
    case ACTION_STOP:
        request("stop", action->attempt)->must_stop = true;
        break;
    case ACTION_CHECK_COMMIT:
        request("check", action->attempt);
        break;
    case ACTION_FENCE_GROUP_TARGET:
        trace(&rig.requests, "fence", group->spec->targets[action->group_target]);
        break;
    case ACTION_ASK_HOLD:
        trace(&rig.requests, "ask", group->spec->key);
        break;
    case ACTION_ORDER_UNDO:
        order_undos(group);
        break;
    case ACTION_RECORD:
        group->wants_record = true;
        break;
    case ACTION_PUBLISH:
        trace_event(group, &action->event);
        break;
    case ACTION_WAKE_WAITERS:
    case ACTION_UNLOAD:
        break;
    }
}

static void store(struct rig_group *group)
{
    assert_true(group->wants_record);
    group->wants_record = false;
    group->facts_stored += core_record(rig.core, group->group, rig.now_us)->fact_count;
    core_recorded(rig.core, group->group, rig.now_us);
}

void rig_store_record(const char *key)
{
    store(rig_find_group(key));
    rig_act();
}

static bool store_a_record(void)
{
    for (size_t i = 0; i < rig.group_count && !rig.home_is_down; i++) {
        if (rig.groups[i].wants_record) {
            store(&rig.groups[i]);
            return true;
        }
    }
    return false;
}

void rig_act(void)
{
    do {
        struct action action;
        while (core_next_action(rig.core, &action)) {
            carry_out(&action);
        }
    } while (store_a_record());
}
