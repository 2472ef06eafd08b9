#include "cli/compose/param_check.h"

#include <string.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/compose/param_types.h"
#include "json/write.h"

struct checker {
    struct locale locale;
    struct types types;
    struct entry_types **by_entry; /* NULL for an entry with no ambiguous value */
    bool has_values;
    enum value_ambiguity ambiguity; /* the greatest so far */
    struct buffer respelled;
    const char *copied; /* the message up to here is in `respelled` */
    bool lacks_type;    /* the last value was refused because its type is not known */
    /* For the decimal flags, then for --date-order. */
    bool flag_is_taken[2];  /* by the type of some parameter */
    bool flag_is_needed[2]; /* by the look of some value */
    struct error *error;
};

/* Where a value stands. */
struct place {
    struct json entry;
    size_t entry_index;
    const char *key; /* the entry's job key if its rows fill that, or NULL */
    bool in_undo;
    size_t row; /* from 1 in `each`, else 0 */
    size_t index;
};

/* False ends the visit. */
typedef bool value_visitor(struct checker *checker, const struct place *place, struct json value);

static void checker_free(struct checker *checker)
{
    types_free(&checker->types);
    buffer_free(&checker->respelled);
}

static bool visit_list(struct checker *checker, struct place place, struct json list,
                       value_visitor *visit)
{
    struct json_cursor cursor = json_open(list);
    for (struct json value; json_next_item(&cursor, &value); place.index++) {
        enum json_type type = json_type_of(value);
        if ((type == JSON_STRING || type == JSON_NUMBER) && !visit(checker, &place, value)) {
            return false;
        }
    }
    return true;
}

static bool visit_rows(struct checker *checker, struct place place, struct json rows,
                       value_visitor *visit)
{
    CLEANUP(arena_free) struct arena arena = {0};
    place.key = json_string(json_member(place.entry, "key"), &arena);
    struct json_cursor cursor = json_open(rows);
    for (struct json row; json_next_item(&cursor, &row);) {
        place.row++;
        if (!visit_list(checker, place, row, visit)) {
            return false;
        }
    }
    return true;
}

/* In the order of the text. */
static bool visit_entry(struct checker *checker, struct json entry, size_t index,
                        value_visitor *visit)
{
    struct json_cursor cursor = json_open(entry);
    struct json name, member;
    bool going = true;
    while (going && json_type_of(entry) == JSON_OBJECT &&
           json_next_member(&cursor, &name, &member)) {
        struct place place = {entry, index, .in_undo = json_is_string(name, "undo")};
        if (place.in_undo) {
            going = visit_list(checker, place, json_member(member, "params"), visit);
        } else if (json_is_string(name, "params")) {
            going = visit_list(checker, place, member, visit);
        } else if (json_is_string(name, "each")) {
            going = visit_rows(checker, place, member, visit);
        }
    }
    return going;
}

static enum value_ambiguity ambiguity_of(const struct checker *checker, struct json value)
{
    if (json_type_of(value) == JSON_NUMBER) {
        return memchr(value.text, '.', value.length) ? AMBIGUITY_MONEY : AMBIGUITY_NONE;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    return value_ambiguity(&checker->locale, json_string(value, &arena));
}

static bool note_ambiguity(struct checker *checker, const struct place *place, struct json value)
{
    enum value_ambiguity ambiguity =
        checker->locale.as_written ? AMBIGUITY_NONE : ambiguity_of(checker, value);
    struct entry_types **asked = &checker->by_entry[place->entry_index];
    checker->has_values = true;
    checker->ambiguity = ambiguity > checker->ambiguity ? ambiguity : checker->ambiguity;
    if (ambiguity != AMBIGUITY_NONE && !*asked) {
        *asked = types_ask(&checker->types, place->entry);
    }
    return !*asked || checker->ambiguity != AMBIGUITY_TYPE;
}

static bool refuse_value(struct checker *checker, const struct place *place,
                         const struct signature *signature, const char *text)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const char *name = json_get_text(&arena, place->entry, "name");
    const struct reading *reading = signature->parameters[place->index].readings;
    struct error *error = checker->error;
    checker->lacks_type = !signature->prepared;
    if (checker->lacks_type) {
        error_set(error, signature->why_not.code, "%s. Its type is not known because %s",
                  arena_string(&arena, error->message), signature->why_not.message);
    }
    error_prefix(error, "$%zu (%s): \"%s\" ", place->index + 1, reading->type,
                 printable(&arena, text, VALUE_SHOWN_MAX));
    if (place->row > 0 || place->in_undo) {
        error_prefix(error,
                     "%s: ", place->in_undo ? "undo" : arena_format(&arena, "row %zu", place->row));
    }
    return *name ? error_prefix(error, "job \"%s\": ", name)
                 : error_prefix(error, "jobs[%zu]: ", place->entry_index);
}

/* A number of JSON has one spelling whatever the flags say, which only money can misread. */
static bool read_json_number(const struct checker *checker, const struct parameter *parameter,
                             const char *text, struct arena *arena, const char **value)
{
    struct locale locale = checker->locale;
    locale.decimal_mark = '.';
    locale.allow_exponent = true;
    *value = text;
    return !strchr(text, '.') || strpbrk(text, "eE") ||
           value_read(&locale, parameter, text, arena, value, checker->error);
}

static bool respell(struct checker *checker, const struct place *place, struct json json)
{
    const struct entry_types *asked = checker->by_entry[place->entry_index];
    const struct signature *signature = place->in_undo ? &asked->undo : &asked->job;
    if (place->index >= signature->count) {
        return true; /* the daemon refuses a row that is longer than the first */
    }
    const struct parameter *parameter = &signature->parameters[place->index];
    CLEANUP(arena_free) struct arena arena = {0};
    const char *text = json_text(&arena, json);
    const char *value;
    if (!(json_type_of(json) == JSON_NUMBER
              ? read_json_number(checker, parameter, text, &arena, &value)
              : value_read(&checker->locale, parameter, text, &arena, &value, checker->error))) {
        return refuse_value(checker, place, signature, text);
    }
    for (int of_dates = 0; of_dates < 2; of_dates++) {
        checker->flag_is_taken[of_dates] |= value_takes_flag(parameter, of_dates);
        checker->flag_is_needed[of_dates] |=
            !checker->flag_is_taken[of_dates] && json_type_of(json) == JSON_STRING &&
            value_depends_on_flag(&checker->locale, text, of_dates);
    }
    if (strcmp(value, text) == 0) {
        return true;
    }
    if (place->key && strstr(place->key, arena_format(&arena, "{%zu}", place->index + 1))) {
        error_set(checker->error, ERROR_INVALID,
                  "must be sent as \"%.60s\", which would change its job key. If no job has run "
                  "under that key, write the value so; else give --as-written",
                  value);
        return refuse_value(checker, place, signature, text);
    }
    CLEANUP(buffer_free) struct buffer quoted = {0};
    json_put_string(&quoted, NULL, value);
    buffer_add(&checker->respelled, checker->copied, (size_t)(json.text - checker->copied));
    buffer_add(&checker->respelled, quoted.data, quoted.length);
    checker->copied = json.text + json.length;
    return true;
}

/* For when types cannot be learnt. Checks the user's own group, whose refusal is clearer than that
 * of the question about types. A group that its key already has is a replay, and must get its
 * report even if its tables are gone by now. */
static bool is_replay(struct cli *cli, const char *message, struct error *error)
{
    struct json answer;
    if (!cli_perform(cli, (struct call){"check", message, .unbounded = true}, &answer)) {
        *error = cli->error;
        return false;
    }
    return json_has_text(answer, "existing", "same");
}

static bool check_message(struct checker *checker, struct buffer *message)
{
    struct cli *cli = checker->types.cli;
    struct json jobs = json_member(json_member(json_trusted(message->data), "group"), "jobs");
    struct json entry;
    struct json_cursor cursor =
        json_open(json_type_of(jobs) == JSON_ARRAY ? jobs : (struct json){0});
    const struct json_cursor start = cursor;
    checker->by_entry = arena_array(&cli->arena, json_count(jobs), sizeof(struct entry_types *));
    for (size_t i = 0; json_next_item(&cursor, &entry); i++) {
        visit_entry(checker, entry, i, note_ambiguity);
    }
    if (checker->ambiguity == AMBIGUITY_NONE) {
        return true;
    }
    bool learnt =
        checker->ambiguity == AMBIGUITY_TYPE || types_learn(&checker->types, false, checker->error);
    if (checker->types.money_has_point) {
        return true;
    }
    if (!learnt || !types_learn(&checker->types, true, checker->error)) {
        return checker->error->code != ERROR_UNAVAILABLE &&
               is_replay(cli, message->data, checker->error);
    }
    cursor = start;
    checker->copied = message->data;
    for (size_t i = 0; json_next_item(&cursor, &entry); i++) {
        if (checker->by_entry[i] && !visit_entry(checker, entry, i, respell)) {
            return checker->lacks_type && is_replay(cli, message->data, checker->error);
        }
    }
    for (int of_dates = 0; of_dates < 2 && !args_has(cli->args, "csv"); of_dates++) {
        if (checker->flag_is_needed[of_dates] && !checker->flag_is_taken[of_dates]) {
            return value_refuse_flag(&checker->locale, of_dates, checker->error);
        }
    }
    if (checker->copied != message->data) {
        buffer_add_string(&checker->respelled, checker->copied);
        buffer_free(message);
        *message = checker->respelled;
        checker->respelled = (struct buffer){0};
    }
    return true;
}

bool param_check(struct cli *cli, struct buffer *params, struct error *error)
{
    CLEANUP(checker_free) struct checker checker = {.types = {cli}, .error = error};
    json_end_object(params);
    if (!locale_init(&checker.locale, cli->args, error) || !check_message(&checker, params)) {
        return false;
    }
    buffer_set_length(params, params->length - strlen("}"));
    const struct flag *flag = args_any_of(cli->args, locale_flags);
    return !flag || checker.has_values || args_has(cli->args, "csv") ||
           error_set(error, ERROR_INVALID,
                     "--%s is for the values of parameters, and none are given; it has no effect "
                     "on what the SQL itself holds",
                     flag->name);
}
