/* A group's last commit, which can store the group's settlement too. */
#include "core/attempt.h"
#include "core/verdict.h"

/* Any of these has the settlement do more than change the group's own row. */
static bool has_sequel(const struct spec *spec)
{
    bool follows = false;
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        follows |= spec->follow_ups[kind].spec != NULL;
    }
    return follows || spec->sequence || spec->webhook_count > 0 || spec->growth;
}

static bool fulfils_group(const struct attempt_state *attempt)
{
    const struct active_group *active = attempt->active;
    const struct spec *spec = active->spec;
    return attempt->info.kind == STEP_DO && attempt->stage == STAGE_COMMITTING &&
           (spec->mode == MODE_ALL || spec->mode == MODE_ALL_SETTLED) &&
           active->group->counts.fulfilled + attempt->info.step_count == spec->job_count &&
           active->state.verdict == VERDICT_PENDING && !verdict_abort_is_due(active);
}

bool last_commit_settles(const struct attempt_state *attempt, struct detail *const *details,
                         struct settlement *settlement)
{
    const struct active_group *active = attempt->active;
    if (!fulfils_group(attempt) || attempt_group_target(attempt)->remote || active->unfenced > 0 ||
        active->writes.stage != RECORD_IDLE || has_sequel(active->spec)) {
        return false;
    }
    *settlement = (struct settlement){active->state.round, active->group->counts,
                                      home_time(active->core, active->core->now_us)};
    for (uint32_t i = 0; i < attempt->info.step_count; i++) {
        struct pending_outcome outcome = attempt_commit_outcome(attempt, i, details[i]);
        record_count_ending(&settlement->counts, active->group, &outcome);
    }
    return true;
}
