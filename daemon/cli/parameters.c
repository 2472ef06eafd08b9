#include "cli/parameters.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/member.h"
#include "cli/output.h"
#include "cli/types.h"
#include "json/write.h"

struct judge {
    struct spelling spelling;
    struct types types;
    struct entry_types **by_entry; /* NULL for an entry with nothing in doubt */
    bool has_values;
    enum value_doubt doubt; /* the greatest so far */
    struct buffer respelled;
    const char *copied; /* the message up to here is in `respelled` */
    bool lacks_type;    /* that is why the last value was refused */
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
typedef bool value_visitor(struct judge *judge, const struct place *place, struct json value);

static void judge_free(struct judge *judge)
{
    types_free(&judge->types);
    free(judge->by_entry);
    buffer_free(&judge->respelled);
}

static bool visit_list(struct judge *judge, struct place place, struct json list,
                       value_visitor *visit)
{
    struct json_cursor cursor = json_open(list);
    for (struct json value; json_next_item(&cursor, &value); place.index++) {
        enum json_type type = json_type_of(value);
        if ((type == JSON_STRING || type == JSON_NUMBER) && !visit(judge, &place, value)) {
            return false;
        }
    }
    return true;
}

static bool visit_rows(struct judge *judge, struct place place, struct json rows,
                       value_visitor *visit)
{
    CLEANUP(arena_free) struct arena arena = {0};
    place.key = json_string(json_member(place.entry, "key"), &arena);
    struct json_cursor cursor = json_open(rows);
    for (struct json row; json_next_item(&cursor, &row);) {
        place.row++;
        if (!visit_list(judge, place, row, visit)) {
            return false;
        }
    }
    return true;
}

/* In the order of the text. */
static bool visit_entry(struct judge *judge, struct json entry, size_t index, value_visitor *visit)
{
    struct json_cursor cursor = json_open(entry);
    struct json name, member;
    bool going = true;
    while (going && json_type_of(entry) == JSON_OBJECT &&
           json_next_member(&cursor, &name, &member)) {
        struct place place = {entry, index, .in_undo = json_is_string(name, "undo")};
        if (place.in_undo) {
            going = visit_list(judge, place, json_member(member, "params"), visit);
        } else if (json_is_string(name, "params")) {
            going = visit_list(judge, place, member, visit);
        } else if (json_is_string(name, "each")) {
            going = visit_rows(judge, place, member, visit);
        }
    }
    return going;
}

static enum value_doubt doubt_about(const struct judge *judge, struct json value)
{
    if (json_type_of(value) == JSON_NUMBER) {
        return memchr(value.text, '.', value.length) ? DOUBT_MONEY : DOUBT_NONE;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    return value_doubt(&judge->spelling, json_string(value, &arena));
}

static bool note_doubt(struct judge *judge, const struct place *place, struct json value)
{
    enum value_doubt doubt = judge->spelling.as_written ? DOUBT_NONE : doubt_about(judge, value);
    struct entry_types **asked = &judge->by_entry[place->entry_index];
    judge->has_values = true;
    judge->doubt = doubt > judge->doubt ? doubt : judge->doubt;
    if (doubt != DOUBT_NONE && !*asked) {
        *asked = types_ask(&judge->types, place->entry);
    }
    return !*asked || judge->doubt != DOUBT_TYPE;
}

static bool refuse_value(struct judge *judge, const struct place *place,
                         const struct signature *signature, const char *text)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const char *name = member_text(&arena, place->entry, "name");
    const struct reading *reading = signature->parameters[place->index].readings;
    struct error *error = judge->error;
    judge->lacks_type = !signature->prepared;
    if (judge->lacks_type) {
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
static bool read_json_number(const struct judge *judge, const struct parameter *parameter,
                             const char *text, struct arena *arena, const char **value)
{
    struct spelling spelling = judge->spelling;
    spelling.decimal_mark = '.';
    spelling.allow_exponent = true;
    *value = text;
    return !strchr(text, '.') || strpbrk(text, "eE") ||
           value_read(&spelling, parameter, text, arena, value, judge->error);
}

static bool respell(struct judge *judge, const struct place *place, struct json json)
{
    const struct entry_types *asked = judge->by_entry[place->entry_index];
    const struct signature *signature = place->in_undo ? &asked->undo : &asked->job;
    if (place->index >= signature->count) {
        return true; /* the daemon refuses a row that is longer than the first */
    }
    const struct parameter *parameter = &signature->parameters[place->index];
    CLEANUP(arena_free) struct arena arena = {0};
    const char *text = value_text(&arena, json);
    const char *value;
    if (!(json_type_of(json) == JSON_NUMBER
              ? read_json_number(judge, parameter, text, &arena, &value)
              : value_read(&judge->spelling, parameter, text, &arena, &value, judge->error))) {
        return refuse_value(judge, place, signature, text);
    }
    for (int of_dates = 0; of_dates < 2; of_dates++) {
        judge->flag_is_taken[of_dates] |= value_takes_flag(parameter, of_dates);
        judge->flag_is_needed[of_dates] |= !judge->flag_is_taken[of_dates] &&
                                           json_type_of(json) == JSON_STRING &&
                                           value_depends_on_flag(&judge->spelling, text, of_dates);
    }
    if (strcmp(value, text) == 0) {
        return true;
    }
    if (place->key && strstr(place->key, arena_format(&arena, "{%zu}", place->index + 1))) {
        error_set(judge->error, ERROR_INVALID,
                  "must be sent as \"%.60s\", which would change its job key. If no job has run "
                  "under that key, write the value so; else give --as-written",
                  value);
        return refuse_value(judge, place, signature, text);
    }
    CLEANUP(buffer_free) struct buffer quoted = {0};
    json_put_string(&quoted, NULL, value);
    buffer_add(&judge->respelled, judge->copied, (size_t)(json.text - judge->copied));
    buffer_add(&judge->respelled, quoted.data, quoted.length);
    judge->copied = json.text + json.length;
    return true;
}

/* The question about types has other entries than the group, so the daemon's refusal of the group
 * itself is the one to show. And a group that its key already has, as written, is a replay: it must
 * get its report even if its tables are gone by now. */
static bool is_replay(struct session *session, const char *message, struct error *error)
{
    struct json answer;
    if (!session_perform(session, (struct call){"check", message, .unbounded = true}, &answer)) {
        *error = session->error;
        return false;
    }
    return member_is(answer, "existing", "same");
}

static bool judge_message(struct judge *judge, struct buffer *message)
{
    struct session *session = judge->types.session;
    struct json jobs = json_member(json_member(json_trusted(message->data), "group"), "jobs");
    struct json entry;
    struct json_cursor cursor =
        json_open(json_type_of(jobs) == JSON_ARRAY ? jobs : (struct json){0});
    const struct json_cursor start = cursor;
    judge->by_entry = memory_zeroed(json_count(jobs) + 1, sizeof(struct entry_types *));
    for (size_t i = 0; json_next_item(&cursor, &entry); i++) {
        visit_entry(judge, entry, i, note_doubt);
    }
    if (judge->doubt == DOUBT_NONE) {
        return true;
    }
    bool learnt = judge->doubt == DOUBT_TYPE || types_learn(&judge->types, false, judge->error);
    if (judge->types.money_has_point) {
        return true;
    }
    if (!learnt || !types_learn(&judge->types, true, judge->error)) {
        return judge->error->code != ERROR_UNAVAILABLE &&
               is_replay(session, message->data, judge->error);
    }
    cursor = start;
    judge->copied = message->data;
    for (size_t i = 0; json_next_item(&cursor, &entry); i++) {
        if (judge->by_entry[i] && !visit_entry(judge, entry, i, respell)) {
            return judge->lacks_type && is_replay(session, message->data, judge->error);
        }
    }
    for (int of_dates = 0; of_dates < 2 && !args_has(session->args, "csv"); of_dates++) {
        if (judge->flag_is_needed[of_dates] && !judge->flag_is_taken[of_dates]) {
            return value_refuse_flag(&judge->spelling, of_dates, judge->error);
        }
    }
    if (judge->copied != message->data) {
        buffer_add_string(&judge->respelled, judge->copied);
        buffer_free(message);
        *message = judge->respelled;
        judge->respelled = (struct buffer){0};
    }
    return true;
}

bool parameters_judge(struct session *session, struct buffer *params, struct error *error)
{
    CLEANUP(judge_free) struct judge judge = {.types = {session}, .error = error};
    json_end_object(params);
    if (!spelling_init(&judge.spelling, session->args, error) || !judge_message(&judge, params)) {
        return false;
    }
    buffer_set_length(params, params->length - strlen("}"));
    const struct flag *flag = args_any_of(session->args, spelling_flags);
    return !flag || judge.has_values || args_has(session->args, "csv") ||
           error_set(error, ERROR_INVALID,
                     "--%s is for the values of parameters, and none are given; it has no effect "
                     "on what the SQL itself holds",
                     flag->name);
}
