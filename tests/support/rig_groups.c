/* The rig's groups: what callers do to them, and how they read. */
#include "base/memory.h"
#include "base/timestamp.h"
#include "support/document.h"
#include "support/rig_state.h"

struct rig_group *rig_find_group(const char *key)
{
    struct rig_group *group = rig.groups;
    while (strcmp(group->spec->key, key) != 0) {
        assert_true(++group < rig.groups + rig.group_count);
    }
    return group;
}

struct group *rig_group(const char *key)
{
    return rig_find_group(key)->group;
}

size_t rig_facts_stored(const char *key)
{
    return rig_find_group(key)->facts_stored;
}

static void begin_round(struct rig_group *group, bool unfenced)
{
    const struct spec *spec = group->spec;
    struct lane_setup lanes[RIG_TARGETS];
    assert_true(spec->target_count <= RIG_TARGETS);
    for (uint32_t lane = 0; lane < spec->target_count; lane++) {
        bool remote = strcmp(spec->targets[lane], SPEC_DEFAULT_TARGET) != 0;
        lanes[lane] = (struct lane_setup){remote, remote, unfenced};
    }
    group->orders = (struct orders){
        .concurrency = spec->concurrency,
        .rate = spec->rate,
        .deadline_at_us = spec->deadline_ms ? rig.now_us + spec->deadline_ms * US_PER_MS : 0};
    core_add(rig.core, group->group,
             &(struct admission){group, group->orders, lanes,
                                 &(struct legacy){.first_fulfilled = NO_JOB}},
             rig.now_us);
    rig_act();
}

static void add_group(const char *document, bool unfenced)
{
    assert_true(rig.group_count < RIG_GROUPS_MAX);
    struct rig_group *group = &rig.groups[rig.group_count++];
    group->spec = document_accept(document);
    group->group = group_new(
        group->spec, &(struct standing){.round = 1, .reason.job = NO_JOB, .winner = NO_JOB});
    begin_round(group, unfenced);
}

void rig_submit(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_add_vformat(rig_answer(), format, arguments);
    va_end(arguments);
    add_group(buffer_text(&rig.answer), false);
}

void rig_adopt(const char *document)
{
    add_group(document, true);
}

void rig_fence_lane(const char *key, uint32_t lane, const char *kinds)
{
    struct fact *rows = memory_zeroed(strlen(kinds), sizeof *rows);
    size_t count = 0;
    for (uint32_t job = 0; kinds[job] != '\0'; job++) {
        if (kinds[job] != '-') {
            rows[count++] = (struct fact){.first = job,
                                          .last = job,
                                          .kind = kinds[job] == 'd' ? FACT_DO : FACT_START,
                                          .attempts = 1};
        }
    }
    core_lane_fenced(rig.core, rig_group(key), lane, rows, count, rig.now_us);
    rig_act();
}

static void send_orders(const struct rig_group *group)
{
    core_order(rig.core, group->group, &group->orders, rig.now_us);
    rig_act();
}

void rig_abort(const char *key)
{
    struct rig_group *group = rig_find_group(key);
    group->orders.abort = REASON_ABORTED;
    group->orders.abort_message = "changed my mind";
    send_orders(group);
}

void rig_pause(const char *key)
{
    struct rig_group *group = rig_find_group(key);
    group->orders.paused = true;
    send_orders(group);
}

void rig_resume(const char *key, uint32_t concurrency)
{
    struct rig_group *group = rig_find_group(key);
    group->orders.paused = false;
    group->orders.concurrency = concurrency;
    send_orders(group);
}

void rig_answer_hold(const char *key, bool hold)
{
    core_hold_answered(rig.core, rig_group(key), 0, hold, rig.now_us);
    rig_act();
}

static const char *next_round(const char *key, bool retry)
{
    CLEANUP(group_change_clear) struct group_change change = {0};
    struct rig_group *group = rig_find_group(key);
    struct error error;
    if (!(retry ? group_plan_retry : group_plan_undo)(group->group, rig.now_us, &change, &error)) {
        assert_int_equal(error.code, ERROR_WRONG_STATE);
        buffer_add_string(rig_answer(), error.message);
        return buffer_text(&rig.answer);
    }
    begin_round(group, false);
    return "";
}

const char *rig_retry(const char *key)
{
    return next_round(key, true);
}

const char *rig_undo(const char *key)
{
    return next_round(key, false);
}

const char *rig_verdict(const char *key)
{
    const struct standing *standing = group_standing(rig_group(key));
    struct buffer *text = rig_answer();
    buffer_add_string(text, verdict_name(standing->verdict));
    if (standing->winner != NO_JOB) {
        buffer_add_format(text, " by %u", standing->winner);
    }
    if (standing->reason.job != NO_JOB) {
        buffer_add_format(text, " (%s %u)", reason_code_name(standing->reason.code),
                          standing->reason.job);
    } else if (standing->reason.code != REASON_NONE) {
        buffer_add_format(text, " (%s)", reason_code_name(standing->reason.code));
    }
    buffer_add_string(text, standing->settled ? ", settled" : "");
    return buffer_text(text);
}

const char *rig_jobs(const char *key)
{
    const struct group *group = rig_group(key);
    struct buffer *text = rig_answer();
    for (uint32_t job = 0; job < group_counts(group)->total; job++) {
        struct job_status status = group_job(group, job);
        buffer_add_format(text, "%s%s", job ? " " : "", job_state_name(status.state));
        if (status.effect != EFFECT_NONE) {
            buffer_add_format(text, "/%s", effect_name(status.effect));
        }
    }
    return buffer_text(text);
}
