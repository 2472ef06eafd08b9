#include "cli/compose/param_types.h"

#include <string.h>

#include "base/id.h"
#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/report.h"
#include "cli/compose/casts.h"
#include "json/write.h"

static void copy_member(struct buffer *out, struct json object, const char *name)
{
    if (json_has(object, name)) {
        json_put_value(out, name, json_member(object, name));
    }
}

/* Sends NULL for each value, so that a bad value cannot fail the question about types. */
static void put_statement(struct buffer *out, struct json statement)
{
    struct json params;
    struct json_cursor rows = json_get_items(statement, "each");
    if (!json_next_item(&rows, &params)) {
        params = json_member(statement, "params");
    }
    copy_member(out, statement, "sql");
    copy_member(out, statement, "script");
    copy_member(out, statement, "call");
    if (json_has(statement, "script")) {
        return;
    }
    json_begin_array(out, "params");
    struct json_cursor cursor =
        json_open(json_has(statement, "range") ? json_trusted("[null,null]") : params);
    for (struct json param; json_next_item(&cursor, &param);) {
        json_put_value(out, NULL, json_has(param, "$param") ? param : (struct json){0});
    }
    json_end_array(out);
}

static struct signature signature_for(struct arena *arena, struct json statement)
{
    struct signature signature = {.count = json_count(json_member(statement, "params"))};
    signature.parameters = arena_array(arena, signature.count, sizeof *signature.parameters);
    error_set(&signature.why_not, ERROR_INVALID, "the daemon gave no types for the statement");
    return signature;
}

struct entry_types *types_ask(struct types *types, struct json entry)
{
    struct arena *arena = &types->cli->arena;
    CLEANUP(buffer_free) struct buffer text = {0};
    json_begin_object(&text, NULL);
    put_statement(&text, entry);
    copy_member(&text, entry, "target");
    copy_member(&text, entry, "targets");
    copy_member(&text, entry, "settings");
    copy_member(&text, entry, "table");
    copy_member(&text, entry, "query");
    if (json_has(entry, "undo")) {
        json_begin_object(&text, "undo");
        put_statement(&text, json_member(entry, "undo"));
        json_end_object(&text);
    }
    json_end_object(&text);
    struct entry_types *asked = names_find(&types->by_entry, text.data, text.length);
    if (asked) {
        return asked;
    }
    asked = arena_array(arena, 1, sizeof *asked);
    asked->entry = json_trusted(arena_string(arena, text.data));
    asked->job = signature_for(arena, asked->entry);
    asked->undo = signature_for(arena, json_member(asked->entry, "undo"));
    names_add(&types->by_entry, asked->entry.text, asked);
    types->entries = arena_grow(arena, types->entries, types->count, &types->capacity,
                                sizeof(struct entry_types *));
    types->entries[types->count++] = asked;
    return asked;
}

static void add_reading(struct arena *arena, struct parameter *parameter, struct reading reading)
{
    for (size_t i = 0; i < parameter->reading_count; i++) {
        const struct reading *known = &parameter->readings[i];
        if (known->kind == reading.kind && known->money_mark == reading.money_mark &&
            known->year_first == reading.year_first && known->cast.kind == reading.cast.kind) {
            return;
        }
    }
    parameter->readings = arena_grow(arena, parameter->readings, parameter->reading_count,
                                     &parameter->capacity, sizeof reading);
    parameter->readings[parameter->reading_count++] = reading;
}

static void take_row(struct arena *arena, struct signature *signature, struct json row)
{
    char mark = *json_get_text(arena, row, "money_decimal_mark");
    if (mark && (!signature->money_mark || mark != '.')) {
        signature->money_mark = mark;
    }
    if (!mark || !json_has(row, "parameter_types")) {
        struct json fault = json_member(row, "error");
        error_set(&signature->why_not,
                  json_has_text(fault, "code", "unavailable") ? ERROR_UNAVAILABLE : ERROR_INVALID,
                  "the statement cannot be prepared on target %s: %s",
                  json_get_text(arena, row, "target"), error_text(arena, fault));
        return;
    }
    struct json_cursor names = json_get_items(row, "parameter_types");
    struct json_cursor bases = json_get_items(row, "parameter_base_types");
    signature->prepared = true;
    signature->type_count = json_count(json_member(row, "parameter_types"));
    struct json name, base;
    for (size_t i = 0;
         i < signature->count && json_next_item(&names, &name) && json_next_item(&bases, &base);
         i++) {
        struct reading reading = {json_text(arena, name), .money_mark = mark,
                                  .year_first = json_has_text(row, "date_order", "ymd")};
        reading.kind = value_kind_of(reading.type, json_text(arena, base));
        add_reading(arena, &signature->parameters[i], reading);
    }
}

/* Gives each parameter a reading, and each reading of text the cast that follows it. */
static void complete_readings(struct arena *arena, struct signature *signature,
                              struct json statement)
{
    const char *sql = json_get_text(arena, statement, "sql");
    for (size_t i = 0; i < signature->count; i++) {
        struct parameter *parameter = &signature->parameters[i];
        if (parameter->reading_count == 0) {
            add_reading(arena, parameter,
                        (struct reading){"unknown", VALUE_UNKNOWN, signature->money_mark});
        }
        for (size_t each = 0; each < parameter->reading_count; each++) {
            struct reading *reading = &parameter->readings[each];
            /* An enum or a domain is text too, but the cast to it is what gave it its type. */
            if (strcmp(reading->type, "text") == 0 ||
                strcmp(reading->type, "character varying") == 0) {
                reading->cast = cast_find(sql, i + 1, arena);
            }
        }
    }
}

static bool needs_other_mark(const struct reading *reading)
{
    return reading->kind == VALUE_MONEY && reading->money_mark != '.';
}

/* An undo that takes the job's own parameter gets the same text, which must suit both: a date
 * that the job takes for text, or an amount that only one of them takes for money. */
static void add_undo_readings(struct arena *arena, struct entry_types *asked)
{
    struct json_cursor params = json_get_items(json_member(asked->entry, "undo"), "params");
    const struct parameter *in_undo = asked->undo.parameters;
    for (struct json param; json_next_item(&params, &param); in_undo++) {
        size_t number = (size_t)json_get_integer(param, "$param");
        if (number == 0 || number > asked->job.count) {
            continue;
        }
        struct parameter *own = &asked->job.parameters[number - 1];
        for (size_t i = 0; i < in_undo->reading_count; i++) {
            const struct reading *reading = &in_undo->readings[i];
            bool is_date = reading->kind == VALUE_DATE || reading->kind == VALUE_DATES;
            if (((is_date || reading->cast.type) && own->readings->kind == VALUE_TEXT) ||
                needs_other_mark(reading) ||
                (needs_other_mark(own->readings) && value_is_number(reading->kind))) {
                add_reading(arena, own, *reading);
            }
        }
    }
}

bool types_learn(struct types *types, bool prepare, struct error *error)
{
    struct cli *cli = types->cli;
    struct arena *arena = &cli->arena;
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct json answer;
    char id[ID_TEXT_SIZE];

    json_begin_object(&params, "group");
    json_put_string(&params, "key", id_format(id_new(), id));
    json_begin_array(&params, "jobs");
    for (size_t i = 0; i < types->count; i++) {
        json_put_value(&params, NULL, types->entries[i]->entry);
    }
    json_end_array(&params);
    json_end_object(&params);
    json_put_boolean(&params, "prepare", prepare);
    json_put_boolean(&params, "only_jobs", true);
    json_put_boolean(&params, "money", true);
    json_end_object(&params);
    if (!cli_perform(cli, (struct call){"check", params.data, .unbounded = true}, &answer)) {
        *error = cli->error;
        return false;
    }
    struct json_cursor rows = json_get_items(answer, "entries");
    for (struct json row; json_next_item(&rows, &row);) {
        struct entry_types *asked = types->entries[json_get_integer(row, "entry")];
        bool undo = json_get_flag(row, "undo");
        asked->target_count += prepare && !undo;
        take_row(arena, undo ? &asked->undo : &asked->job, row);
    }
    types->money_has_point = true;
    for (size_t i = 0; i < types->count; i++) {
        struct entry_types *asked = types->entries[i];
        types->money_has_point &= asked->job.money_mark == '.';
        if (prepare) {
            complete_readings(arena, &asked->job, asked->entry);
            complete_readings(arena, &asked->undo, json_member(asked->entry, "undo"));
            add_undo_readings(arena, asked);
        }
    }
    return true;
}

void types_free(struct types *types)
{
    names_free(&types->by_entry);
}
