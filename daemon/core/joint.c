#include "core/joint.h"

#include <string.h>

#include "base/text.h"

uint32_t joint_size_max(const struct active_group *active)
{
    /* Commits that are numbered get their number one by one. */
    return !active->runs_alone && active->last_commit_order == 0 ? spec_joint_size(active->spec)
                                                                 : 1;
}

static bool have_same_settings(const struct entry *one, const struct entry *other)
{
    bool same = one->setting_count == other->setting_count;
    for (uint32_t i = 0; same && i < one->setting_count; i++) {
        same = strcmp(one->settings[i].name, other->settings[i].name) == 0 &&
               text_equal(one->settings[i].value, other->settings[i].value);
    }
    return same;
}

static bool run_alike(const struct entry *one, const struct entry *other)
{
    return strcmp(one->run.sql, other->run.sql) == 0 &&
           one->run.param_count == other->run.param_count && one->isolation == other->isolation &&
           one->read_only == other->read_only && one->timeout_ms == other->timeout_ms &&
           one->expect_rows.given == other->expect_rows.given &&
           one->expect_rows.min == other->expect_rows.min &&
           one->expect_rows.max == other->expect_rows.max && have_same_settings(one, other);
}

bool joint_admits(const struct attempt_state *first, const struct group_target *next)
{
    const struct active_group *one = first->active;
    const struct active_group *other = next->active;
    return text_equal(one->user, other->user) && one->spec->revision == other->spec->revision &&
           run_alike(one->spec->entries, other->spec->entries);
}
