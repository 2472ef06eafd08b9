#include <stdlib.h>
#include <string.h>

#include "model/entry.h"
#include "model/numbering.h"
#include "model/rows.h"
#include "protocol/spec_reader.h"

/* Where a parameter stands, which decides what it may refer to. */
struct scope {
    struct spec_reader *reader;
    struct entry *entry;
    bool in_undo;
};

static uint32_t own_index(const struct scope *scope)
{
    return (uint32_t)(scope->entry - scope->reader->spec->entries);
}

static const char *take_text(struct spec_reader *reader, struct json value,
                             size_t (*convert)(struct json, char *))
{
    buffer_set_length(&reader->text, 0);
    buffer_set_length(&reader->text, convert(value, buffer_reserve(&reader->text, value.length)));
    return reader->text.data;
}

static bool may_read(const struct scope *scope, uint32_t source)
{
    const struct entry *entry = scope->entry;
    if (source == own_index(scope)) {
        return scope->in_undo;
    }
    return bsearch(&source, entry->after, entry->after_count, sizeof source, spec_order_entries) !=
           NULL;
}

/* Names and columns may both hold dots, so the longest name that may be read wins. */
static bool split_reference(const struct scope *scope, const char *reference, struct param *param)
{
    for (size_t dot = strnlen(reference, SPEC_NAME_MAX + 1); dot-- > 0;) {
        const struct entry *named =
            reference[dot] == '.' ? names_find(&scope->reader->entry_names, reference, dot) : NULL;
        if (named == NULL) {
            continue;
        }
        param->source = (uint32_t)(named - scope->reader->spec->entries);
        if (may_read(scope, param->source)) {
            param->text = reference + dot + 1;
            return true;
        }
    }
    param->source = own_index(scope);
    param->text = reference;
    return scope->in_undo && strchr(reference, '.') == NULL;
}

static bool read_result(const struct scope *scope, const struct field *field, struct param *param)
{
    struct spec_reader *reader = scope->reader;
    if (!field_expect(field, JSON_STRING, reader->error)) {
        return false;
    }
    const char *reference = take_text(reader, field->value, json_decode);
    if (!split_reference(scope, reference, param)) {
        return field_refuse(field, reader->error,
                            "\"%.300s\" must be \"entry.column\" for an entry that this one lists "
                            "in \"after\"%s",
                            reference,
                            scope->in_undo ? ", or a column of the job's own result" : "");
    }
    if (param->text[0] == '\0' || strlen(param->text) > SPEC_NAME_MAX) {
        return field_refuse(field, reader->error, "the column's name must have 1 to %d bytes",
                            SPEC_NAME_MAX);
    }
    param->type = PARAM_RESULT;
    scope->entry->uses_results |= !scope->in_undo;
    reader->spec->entries[param->source].result_is_read |= param->source != own_index(scope);
    return true;
}

static bool read_own(const struct scope *scope, const struct field *field, struct param *param)
{
    struct error *error = scope->reader->error;
    if (!scope->in_undo) {
        return field_refuse(field, error,
                            "belongs in an undo's \"params\"; to pass this object as data, send "
                            "its JSON as a string");
    }
    uint32_t number = 0;
    if (!field_positive(field, SPEC_PARAMS_MAX, &number, error)) {
        return false;
    }
    if (scope->entry->row_count > 0 && number > entry_width(scope->entry)) {
        return field_refuse(field, error, "the job has no parameter %u; it has %u", number,
                            entry_width(scope->entry));
    }
    *param = (struct param){.type = PARAM_OWN, .source = number - 1};
    return true;
}

/* The object's member `$result` or `$param`; nameless if it has neither. */
static struct field find_reference(const struct field *object)
{
    struct field member = {.parent = object};
    struct json_cursor cursor = json_open(object->value);
    struct json name;
    while (json_next_member(&cursor, &name, &member.value)) {
        member.name = json_is_string(name, "$result") ? "$result" : "$param";
        if (json_is_string(name, member.name)) {
            return member;
        }
    }
    return (struct field){.parent = object};
}

static bool read_reference(const struct scope *scope, const struct field *member,
                           struct param *param)
{
    if (json_count(member->parent->value) > 1) {
        return field_refuse(member, scope->reader->error,
                            "must be the object's only member; to pass this object as data, send "
                            "its JSON as a string");
    }
    return strcmp(member->name, "$result") == 0 ? read_result(scope, member, param)
                                                : read_own(scope, member, param);
}

/* The parameter's text lasts until the next one is read. */
static bool read_param(const struct scope *scope, const struct field *field, struct param *param)
{
    static const enum param_type types[] = {
        [JSON_NULL] = PARAM_NULL,     [JSON_BOOLEAN] = PARAM_BOOLEAN, [JSON_NUMBER] = PARAM_NUMBER,
        [JSON_STRING] = PARAM_STRING, [JSON_ARRAY] = PARAM_JSON,      [JSON_OBJECT] = PARAM_JSON,
    };
    enum json_type type = json_type_of(field->value);
    *param = (struct param){.type = types[type]};
    if (type == JSON_OBJECT) {
        struct field reference = find_reference(field);
        if (reference.name != NULL) {
            return read_reference(scope, &reference, param);
        }
    }
    if (type != JSON_NULL) {
        param->text =
            take_text(scope->reader, field->value, type == JSON_STRING ? json_decode : json_minify);
    }
    return true;
}

bool spec_read_params(struct spec_reader *reader, const struct field *params, struct entry *entry,
                      struct statement *statement)
{
    if (!field_count(params, SPEC_PARAMS_MAX, &statement->param_count, reader->error)) {
        return false;
    }
    struct scope scope = {reader, entry, .in_undo = statement != &entry->run};
    struct param *list = arena_array(reader->arena, statement->param_count, sizeof *list);
    statement->params = list;
    for (struct field_cursor at = field_open(params); field_next(&at);) {
        struct param *param = &list[at.item.index];
        if (!read_param(&scope, &at.item, param)) {
            return false;
        }
        param->text = arena_string(reader->arena, param->text);
    }
    return true;
}

static bool claim_rows(struct spec_reader *reader, struct entry *entry, uint64_t count)
{
    if (count > SPEC_JOBS_MAX - reader->row_count) {
        return numbering_refuse_size(reader->error);
    }
    reader->row_count += count;
    entry->row_count = (uint32_t)count;
    return true;
}

static bool read_row(const struct scope *scope, const struct field *row, struct rows *rows)
{
    struct error *error = scope->reader->error;
    if (json_type_of(row->value) != JSON_ARRAY) {
        return field_refuse(row, error,
                            "must be an array of one job's parameters, as in [[1], [2]]");
    }
    rows_begin_row(rows);
    uint32_t width = 0;
    for (struct field_cursor at = field_open(row); field_next(&at); width++) {
        struct param param;
        if (!read_param(scope, &at.item, &param)) {
            return false;
        }
        rows_add(rows, &param);
    }
    if (row->index == 0) {
        rows->width = width;
        return field_count(row, SPEC_PARAMS_MAX, &width, error);
    }
    return width == rows->width ||
           field_refuse(row, error,
                        "has %u parameters, but the first row has %u; write null for a missing one",
                        width, rows->width);
}

static bool read_each(struct spec_reader *reader, const struct field *each, struct entry *entry)
{
    if (!field_expect(each, JSON_ARRAY, reader->error) ||
        !claim_rows(reader, entry, json_count(each->value))) {
        return false;
    }
    struct scope scope = {reader, entry, .in_undo = false};
    struct rows *rows = rows_new(reader->arena, entry->row_count, each->value.length);
    entry->expansion = EXPANSION_EACH;
    entry->each = rows;
    for (struct field_cursor at = field_open(each); field_next(&at);) {
        if (!read_row(&scope, &at.item, rows)) {
            return false;
        }
    }
    return true;
}

static bool read_bound(const struct field *field, int64_t least, int64_t *bound,
                       struct error *error)
{
    return field_require(field, error) && field_integer(field, least, INT64_MAX, bound, error);
}

static bool read_range(struct spec_reader *reader, const struct field *field, struct entry *entry)
{
    enum {
        FROM,
        TO,
        STEP,
        MEMBER_COUNT
    };
    static const char *const names[MEMBER_COUNT] = {"from", "to", "step"};
    struct field members[MEMBER_COUNT];
    struct range *range = &entry->range;
    if (!field_members(field, names, MEMBER_COUNT, members, reader->error) ||
        !read_bound(&members[FROM], INT64_MIN, &range->from, reader->error) ||
        !read_bound(&members[TO], INT64_MIN, &range->to, reader->error) ||
        !read_bound(&members[STEP], 1, &range->step, reader->error)) {
        return false;
    }
    if (range->to < range->from) {
        return field_refuse(&members[TO], reader->error,
                            "is less than \"from\"; a range runs upward");
    }
    entry->expansion = EXPANSION_RANGE;
    return claim_rows(reader, entry, range_chunk_count(*range));
}

bool spec_read_expansion(struct spec_reader *reader, const struct field *each,
                         const struct field *range, struct entry *entry)
{
    if (field_is_given(each)) {
        return read_each(reader, each, entry);
    }
    if (field_is_given(range) && !spec_is_of_dates(range)) {
        return read_range(reader, range, entry);
    }
    return claim_rows(reader, entry, 1) && spec_read_dates(reader, range, entry);
}
