#include "cli/compose/follow_up_flags.h"

#include <string.h>

#include "base/id.h"
#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/compose/first_look.h"
#include "cli/compose/group_flags.h"
#include "model/follow_up.h"
#include "json/write.h"

const struct flag follow_up_flags[] = {
    {"then", 0, FLAG_TEXT, "SQL", NULL,
     "runs once if the group succeeds; $1 is its key, $2 its verdict, $3 its counts as JSON"},
    {"catch", 0, FLAG_TEXT, "SQL", NULL, "the same if it fails"},
    {"finally", 0, FLAG_TEXT, "SQL", NULL, "the same however it ends"},
    {"follow-up-target", 0, FLAG_TEXT, "NAME", NULL,
     "where those three run (the jobs' one target)"},
    {"webhook", 0, FLAG_LIST, "NAME", "webhooks",
     "tell this configured webhook when the group settles; may be repeated"},
    {0},
};

bool follow_up_flags_check(const struct args *args, struct error *error)
{
    bool any = args_has(args, "then") || args_has(args, "catch") || args_has(args, "finally");
    if (args_has(args, "follow-up-target")) {
        return any || error_set(error, ERROR_INVALID,
                                "--follow-up-target goes with --then, --catch or --finally");
    }
    return !any || !group_may_have_several_targets(args) ||
           error_set(error, ERROR_INVALID,
                     "a follow-up runs once, on one target; name it with --follow-up-target");
}

void follow_up_flags_put(const struct args *args, struct buffer *out)
{
    args_put_fields(args, follow_up_flags, out);
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        if (args_has(args, follow_up_names[kind])) {
            json_begin_object(out, follow_up_names[kind]);
            json_put_string(out, "sql", args_text(args, follow_up_names[kind]));
            json_put_if_given(out, "target", args_text(args, "follow-up-target"));
            if (args_has(args, "set")) {
                group_put_settings(args, out);
            }
            json_end_object(out);
        }
    }
}

static void put_sample(struct buffer *out, struct json group, struct json follow_up,
                       struct arena *arena)
{
    const char *sql = json_get_text(arena, follow_up, "sql");
    struct json_cursor entries = json_get_items(group, "jobs");
    struct json placed = follow_up;
    bool used[FOLLOW_UP_PARAMS_MAX + 1];
    char id[ID_TEXT_SIZE];
    if (!json_has(follow_up, "target")) {
        json_next_item(&entries, &placed);
    }
    json_begin_object(out, NULL);
    json_put_string(out, "key", id_format(id_new(), id));
    json_begin_array(out, "jobs");
    json_begin_object(out, NULL);
    json_put_string(out, "sql", follow_up_renumber(sql, arena));
    json_put_value(out, "target", json_member(placed, "target"));
    json_put_value(out, "targets", json_member(placed, "targets"));
    json_put_value(out, "settings", json_member(follow_up, "settings"));
    json_begin_array(out, "params");
    follow_up_find_params(sql, used);
    for (int n = 1; n <= FOLLOW_UP_PARAMS_MAX; n++) {
        if (used[n]) {
            json_put_null(out, NULL);
        }
    }
    json_end_array(out);
    json_end_object(out);
    json_end_array(out);
    json_end_object(out);
}

bool follow_ups_look(struct cli *cli, const struct buffer *params, bool *warned,
                     struct error *error)
{
    if (!strstr(params->data, "\"then\"") && !strstr(params->data, "\"catch\"") &&
        !strstr(params->data, "\"finally\"")) {
        return true;
    }
    CLEANUP(memory_release) char *text = memory_format("%s}", params->data);
    struct json group = json_member(json_trusted(text), "group");
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        struct json follow_up = json_member(group, follow_up_names[kind]);
        CLEANUP(buffer_free) struct buffer sample = {0};
        struct json columns;
        if (json_type_of(follow_up) != JSON_OBJECT || !json_has(follow_up, "sql")) {
            continue;
        }
        put_sample(&sample, group, follow_up, &cli->arena);
        struct look look = {.may_work_later = true, .subject = follow_up_names[kind]};
        look.warned = warned;
        if (!first_look(cli, json_trusted(sample.data), look, &columns, error)) {
            return error->code == ERROR_INVALID ? follow_up_blame(kind, error) : false;
        }
    }
    return true;
}
