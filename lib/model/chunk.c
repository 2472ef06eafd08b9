#include "model/chunk.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/growth.h"
#include "model/script.h"

#define OPENING "{chunk"

struct writing {
    struct buffer *out;
    const struct chunk *chunk;
    struct arena arena;
    const char **columns; /* as expressions */
    const char **types;
    uint32_t count;
};

enum bound {
    BOUND_LOWER,
    BOUND_UPPER
};

struct lexer chunk_lexer(const struct entry *entry, const struct statement *statement)
{
    return (struct lexer){statement->sql, NULL, script_of(entry).splitter.lexer.backslash_escapes};
}

static void writing_free(struct writing *writing)
{
    arena_free(&writing->arena);
}

static void read_columns(struct writing *writing, struct json key, const char *table)
{
    struct arena *arena = &writing->arena;
    struct json columns = json_member(key, "columns");
    writing->columns = arena_array(arena, json_count(columns), sizeof *writing->columns);
    writing->types = arena_array(arena, json_count(columns), sizeof *writing->types);
    struct json_cursor items = json_open(columns);
    for (struct json column; json_next_item(&items, &column); writing->count++) {
        const char *type = json_string(json_member(column, "type"), arena);
        const char *collation = json_string(json_member(column, "collation"), arena);
        const char *text =
            arena_format(arena, "%s.%s", table, json_string(json_member(column, "name"), arena));
        if (json_is_true(json_member(column, "cast"))) {
            text = arena_format(arena, "%s::%s", text, type);
        }
        writing->columns[writing->count] =
            collation ? arena_format(arena, "(%s COLLATE %s)", text, collation) : text;
        writing->types[writing->count] = type;
    }
}

/* Compares the columns from `first` and before `end` with those of a bound. */
static void add_comparison(const struct writing *writing, uint32_t first, uint32_t end,
                           const char *sign, enum bound bound)
{
    uint32_t before = writing->chunk->params_before + (bound == BOUND_UPPER ? writing->count : 0);
    for (uint32_t i = first; i < end; i++) {
        buffer_add_format(writing->out, "%s%s", i == first ? "(" : ", ", writing->columns[i]);
    }
    buffer_add_format(writing->out, ") %s ", sign);
    for (uint32_t i = first; i < end; i++) {
        buffer_add_format(writing->out, "%s$%u::%s", i == first ? "(" : ", ", before + i + 1,
                          writing->types[i]);
    }
    buffer_add_char(writing->out, ')');
}

static void add_between(const struct writing *writing, uint32_t first, uint32_t end,
                        const char *above, const char *below)
{
    add_comparison(writing, first, end, above, BOUND_LOWER);
    buffer_add_string(writing->out, " AND ");
    add_comparison(writing, first, end, below, BOUND_UPPER);
}

/* An index scan under a comparison of rows ends only when the first of their columns is past its
 * bound. So the columns on which both bounds agree are compared apart. Returns the first other. */
static uint32_t add_bounds(const struct writing *writing)
{
    const char *const *bounds = writing->chunk->bounds;
    uint32_t first = 0;
    for (; first + 1 < writing->count && bounds[first] &&
           text_equal(bounds[first], bounds[writing->count + first]);
         first++) {
        add_between(writing, first, first + 1, "=", "=");
        buffer_add_string(writing->out, " AND ");
    }
    add_between(writing, first, writing->count, writing->chunk->is_first ? ">=" : ">", "<=");
    return first;
}

void chunk_add_condition(struct buffer *out, const struct chunk *chunk)
{
    CLEANUP(writing_free) struct writing writing = {out, chunk};
    read_columns(&writing, chunk->key, "t");
    add_bounds(&writing);
}

void chunk_add_columns(struct buffer *out, struct json key, const char *suffix)
{
    CLEANUP(writing_free) struct writing writing = {0};
    read_columns(&writing, key, "t");
    for (uint32_t i = 0; i < writing.count; i++) {
        buffer_add_format(out, "%s%s%s", i > 0 ? ", " : "", writing.columns[i], suffix);
    }
}

/* The columns bear the table's name, so that a statement on another table is an error. */
static void add_replacement(struct buffer *out, const struct chunk *chunk, struct token placeholder)
{
    CLEANUP(writing_free) struct writing writing = {out, chunk};
    const char *rest = placeholder.text + strlen(OPENING);
    size_t rest_length = placeholder.length - strlen(OPENING);
    read_columns(&writing, chunk->key,
                 *rest == ':' ? arena_bytes(&writing.arena, rest + 1, rest_length - strlen(":}"))
                              : json_string(json_member(chunk->key, "name"), &writing.arena));
    buffer_add_char(out, '(');
    uint32_t first = add_bounds(&writing);
    /* The planner can neither estimate a comparison of rows nor leave partitions out by one. */
    if (first + 1 < writing.count) {
        buffer_add_string(out, " AND ");
        add_between(&writing, first, first + 1, ">=", "<=");
    }
    buffer_add_char(out, ')');
}

const char *chunk_fill(const struct spec *spec, uint32_t job, enum step_kind kind,
                       struct arena *arena)
{
    const struct statement *statement = kind == STEP_DO ? &spec->entries->run : spec->entries->undo;
    const struct param *params = NULL;
    uint32_t count = growth_add_params(spec, job, arena, &params, 0);
    const char **bounds = arena_array(arena, count, sizeof *bounds);
    for (uint32_t i = 0; i < count; i++) {
        bounds[i] = params[i].text;
    }
    struct chunk chunk = {json_trusted(spec->growth->targets[spec_target_of(spec, job)].table_key),
                          bounds, statement->param_count, .is_first = job < spec->target_count};
    CLEANUP(buffer_free) struct buffer out = {0};
    const char *copied = statement->sql;
    struct lexer lexer = chunk_lexer(spec->entries, statement);
    for (struct token token; (token = lexer_next(&lexer)).type != TOKEN_END;) {
        if (token.type == TOKEN_CHUNK) {
            buffer_add(&out, copied, (size_t)(token.text - copied));
            add_replacement(&out, &chunk, token);
            copied = lexer.at;
        }
    }
    buffer_add_string(&out, copied);
    return arena_string(arena, out.data);
}
