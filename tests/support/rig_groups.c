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
    struct group_target_setup group_targets[RIG_TARGETS];
    assert_true(spec->target_count <= RIG_TARGETS);
    for (uint32_t group_target = 0; group_target < spec->target_count; group_target++) {
        bool remote = strcmp(spec->targets[group_target], SPEC_DEFAULT_TARGET) != 0;
        group_targets[group_target] = (struct group_target_setup){remote, remote, unfenced};
    }
    group->controls = (struct controls){
        .concurrency = spec->concurrency,
        .rate = spec->rate,
        .deadline_at_us = spec->deadline_ms ? rig.now_us + spec->deadline_ms * US_PER_MS : 0};
    core_add(rig.core, group->group,
             &(struct group_setup){group, group->controls, group_targets,
                                   &(struct carry_over){.first_fulfilled = NO_JOB}, rig.admitted},
             rig.now_us);
    rig.admitted = NULL;
    rig_act();
}

void rig_set_admitted(struct admitted *admitted)
{
    rig.admitted = admitted;
}

static void add_group(const char *document, bool unfenced)
{
    assert_true(rig.group_count < RIG_GROUPS_MAX);
    struct rig_group *group = &rig.groups[rig.group_count++];
    group->spec = document_accept(document);
    group->group = group_new(
        group->spec, &(struct group_state){.round = 1, .reason.job = NO_JOB, .winner = NO_JOB});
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

void rig_fence_group_target(const char *key, uint32_t group_target, const char *kinds)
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
    core_group_target_fenced(rig.core, rig_group(key), group_target, rows, count, rig.now_us);
    rig_act();
}

static void send_controls(const struct rig_group *group)
{
    core_control(rig.core, group->group, &group->controls, rig.now_us);
    rig_act();
}

void rig_abort(const char *key)
{
    struct rig_group *group = rig_find_group(key);
    group->controls.abort = REASON_ABORTED;
    group->controls.abort_message = "changed my mind";
    send_controls(group);
}

void rig_pause(const char *key)
{
    struct rig_group *group = rig_find_group(key);
    group->controls.paused = true;
    send_controls(group);
}

void rig_resume(const char *key, uint32_t concurrency)
{
    struct rig_group *group = rig_find_group(key);
    group->controls.paused = false;
    group->controls.concurrency = concurrency;
    send_controls(group);
}

void rig_answer_hold(const char *key, bool hold)
{
    core_hold_answered(rig.core, rig_group(key), 0, hold, rig.now_us);
    rig_act();
}

static const char *next_round(const char *key, bool retry)
{
    CLEANUP(repair_clear) struct repair repair = {0};
    struct rig_group *group = rig_find_group(key);
    struct error error;
    if (!(retry ? group_plan_retry(group->group, &repair, &error)
                : group_plan_undo(group->group, rig.now_us, &repair, &error))) {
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
    const struct group_state *state = group_state(rig_group(key));
    struct buffer *text = rig_answer();
    buffer_add_string(text, verdict_name(state->verdict));
    if (state->winner != NO_JOB) {
        buffer_add_format(text, " by %u", state->winner);
    }
    if (state->reason.job != NO_JOB) {
        buffer_add_format(text, " (%s %u)", reason_code_name(state->reason.code),
                          state->reason.job);
    } else if (state->reason.code != REASON_NONE) {
        buffer_add_format(text, " (%s)", reason_code_name(state->reason.code));
    }
    buffer_add_string(text, state->settled ? ", settled" : "");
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
