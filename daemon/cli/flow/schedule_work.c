#include "cli/flow/schedule_work.h"

#include <string.h>

#include "base/id.h"
#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/compose/first_look.h"
#include "cli/compose/follow_up_flags.h"
#include "cli/compose/param_check.h"
#include "cli/compose/run_input.h"
#include "cli/flow/map_group.h"
#include "json/write.h"

const struct flag schedule_repeat_flags[] = {
    {"repeat", 0, FLAG_SWITCH, NULL, NULL, "run the statement again until it changes no row"},
    {0},
};

/* While the group is put together and checked, a time stands in for each slot. */
static const struct {
    const char *typed, *stand_in, *blank;
} slots[] = {
    {"$slot", "2026-01-02T00:00:00.918273Z", "{\"$schedule\":\"slot\"}"},
    {"$previous_slot", "2026-01-01T00:00:00.918273Z", "{\"$schedule\":\"previous_slot\"}"},
};

static bool stand_in(const char **value, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        if (strcmp(*value, slots[i].typed) == 0) {
            *value = slots[i].stand_in;
        }
    }
    if (!**value) {
        say("a parameter is empty; if it was meant to be '$slot', put that in single quotes");
    }
    return !(**value == '$' && strcasestr(*value, "slot")) ||
           error_set(error, ERROR_INVALID, "\"%s\" is neither $slot nor $previous_slot", *value);
}

static bool check_assignment(const struct given *given, struct error *error)
{
    const char *value = strchr(given->value, '=');
    for (size_t i = 0; value && i < COUNT_OF(slots); i++) {
        if (strcmp(value + 1, slots[i].typed) == 0) {
            return error_set(error, ERROR_INVALID,
                             "--%s: %s would be plain text there; write $1 and give -p '%s'",
                             given->flag->name, slots[i].typed, slots[i].typed);
        }
    }
    return true;
}

/* The arguments as run, repeat or backfill would have them. */
static bool derive_args(struct cli *cli, const char *key, struct args *own, struct error *error)
{
    const struct args *args = cli->args;
    bool is_name = true;
    *own = (struct args){arena_array(&cli->arena, args->given_count, sizeof *own->given), 0,
                         args->operands + 1, args->operand_count - 1};
    for (size_t i = 0; i < args->given_count; i++) {
        struct given given = args->given[i];
        if (!given.flag && is_name) {
            given = (struct given){key_flags, key};
            is_name = false;
        }
        if ((given_is(&given, "param") || given_is(&given, "undo-param")) &&
            !stand_in(&given.value, error)) {
            return false;
        }
        if ((given_is(&given, "variable") || given_is(&given, "set")) &&
            !check_assignment(&given, error)) {
            return false;
        }
        own->given[own->given_count++] = given;
    }
    return true;
}

static bool put_single_statement(struct cli *cli, struct buffer *params, struct error *error)
{
    static const char *const of_run[] = {"lines", "after", "job-key"};
    CLEANUP(map_free) struct map map = {cli, .runs_later = true};
    for (size_t i = 0; i < COUNT_OF(of_run); i++) {
        if (args_has(cli->args, of_run[i])) {
            return error_set(error, ERROR_INVALID, "--%s does not go with --table or --repeat",
                             of_run[i]);
        }
    }
    if (cli->args->operand_count > 0) {
        return error_set(error, ERROR_INVALID, "with --table or --repeat, give a file by -f");
    }
    return map_put_group(&map, params, error);
}

static bool put_statements(struct cli *cli, struct buffer *params, struct error *error)
{
    const char *key;
    struct json columns;
    json_begin_object(params, NULL);
    if (!run_input_put_group(cli, true, params, NULL, &key, error)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        if (strstr(params->data, arena_format(&cli->arena, "\"%s\"", slots[i].typed))) {
            return error_set(error, ERROR_INVALID, "in JSON, \"%s\" is text; for the slot write %s",
                             slots[i].typed, slots[i].blank);
        }
    }
    if (!param_check(cli, params, error)) {
        return false;
    }
    struct json group =
        json_member(json_trusted(arena_format(&cli->arena, "%s}", params->data)), "group");
    struct look look = {0, (int64_t)json_count(json_member(group, "jobs")) - 1, true};
    return strstr(group.text, "\"$schedule\"") || first_look(cli, group, look, &columns, error);
}

static bool compose(struct cli *cli, struct buffer *params, struct error *error)
{
    const struct args *args = cli->args;
    bool walks = args_has(args, "table");
    bool repeats = args_has(args, "repeat");
    if (!walks && (args_any_of(args, table_flags) || args_any_of(args, chunk_flags))) {
        return error_set(error, ERROR_INVALID, "--by and --chunk go with --table");
    }
    if (!repeats && args_any_of(args, repeat_flags)) {
        return error_set(error, ERROR_INVALID, "--max-passes goes with --repeat");
    }
    cli->command = walks ? "backfill" : repeats ? "repeat" : "run";
    return (walks || repeats ? put_single_statement(cli, params, error)
                             : put_statements(cli, params, error)) &&
           follow_ups_look(cli, params, NULL, error);
}

static const char *with_blanks(struct arena *arena, const char *text)
{
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        const char *quoted = arena_format(arena, "\"%s\"", slots[i].stand_in);
        CLEANUP(buffer_free) struct buffer out = {0};
        for (const char *found; (found = strstr(text, quoted)); text = found + strlen(quoted)) {
            buffer_add_format(&out, "%.*s%s", (int)(found - text), text, slots[i].blank);
        }
        text = arena_format(arena, "%s%s", buffer_text(&out), text);
    }
    return text;
}

bool schedule_work_put(struct cli *cli, struct buffer *out, struct error *error)
{
    CLEANUP(buffer_free) struct buffer params = {0};
    const struct args *args = cli->args;
    const char *command = cli->command;
    char key[ID_TEXT_SIZE];
    struct args own;
    bool put = derive_args(cli, id_format(id_new(), key), &own, error);
    cli->args = &own;
    put = put && compose(cli, &params, error);
    cli->args = args;
    cli->command = command;
    if (!put) {
        return false;
    }
    json_end_object(&params);
    json_begin_object(out, "group");
    json_copy_members(out,
                      json_member(json_trusted(with_blanks(&cli->arena, params.data)), "group"),
                      json_trusted("{\"key\":0}"));
    json_end_object(out);
    return true;
}
