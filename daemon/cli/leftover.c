#include "cli/leftover.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "cli/output.h"
#include "model/statement.h"

struct leftover {
    const char *name; /* NULL if it cannot be told */
    const char *value;
    const char *label;
    size_t line;
};

void leftovers_free(struct leftovers *leftovers)
{
    arena_free(&leftovers->arena);
    free(leftovers->items);
}

static bool is_named(const struct leftover *leftover, const char *name)
{
    return leftover->name && strcasecmp(leftover->name, name) == 0;
}

/* RESET ALL leaves these two alone. */
static const char *reset_of(const struct leftover *leftover)
{
    if (is_named(leftover, "role")) {
        return "ROLE";
    }
    return is_named(leftover, "session_authorization") ? "SESSION AUTHORIZATION" : NULL;
}

static bool replaces(const struct assignment *assignment, const struct leftover *leftover,
                     struct arena *arena)
{
    if (!assignment->name) {
        return !reset_of(leftover);
    }
    return is_named(leftover, assignment->name) &&
           (!assignment->value || strcmp(assignment_value_after(assignment, leftover->value, arena),
                                         assignment->value) == 0);
}

static void drop_replaced(struct leftovers *leftovers, const struct assignment *assignment)
{
    size_t kept = 0;
    for (size_t i = 0; i < leftovers->count; i++) {
        if (!replaces(assignment, &leftovers->items[i], &leftovers->arena)) {
            leftovers->items[kept++] = leftovers->items[i];
        }
    }
    leftovers->count = kept;
}

static void add(struct leftovers *leftovers, struct leftover leftover)
{
    leftovers->items =
        memory_grow(leftovers->items, &leftovers->capacity, leftovers->count + 1, sizeof leftover);
    leftovers->items[leftovers->count++] = leftover;
}

size_t leftovers_refuse(struct leftovers *leftovers)
{
    size_t count = leftovers->count;
    CLEANUP(buffer_free) struct buffer resets = {0};
    for (size_t i = 0; i < count; i++) {
        const struct leftover *leftover = &leftovers->items[i];
        const char *reset = reset_of(leftover) ? reset_of(leftover) : "ALL";
        if (i < SCRIPT_PROBLEMS_MAX) {
            say("%s: line %zu: this change of %s would not reach the next job, as it does in psql",
                leftover->label, leftover->line, leftover->name ? leftover->name : "settings");
        }
        if (!strstr(buffer_text(&resets), reset)) {
            buffer_add_format(&resets, " -c 'RESET %s'", reset);
        }
    }
    if (count > 0) {
        say_more("If it is meant to, join them into one file, or give it to every job with --set. "
                 "If it is not, put%s between them.",
                 resets.data);
    }
    leftovers->count = 0;
    return count;
}

size_t leftovers_pass(struct leftovers *leftovers, const struct source *source,
                      struct source_shape shape)
{
    CLEANUP(leftovers_free) struct leftovers own = {0};
    struct arena *arena = &leftovers->arena;
    const char *label = arena_string(arena, source->label);
    bool keeps_to_itself = shape.is_script || source->file;
    size_t refused = 0;
    struct splitter splitter = source_script(source).splitter;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        struct assignment assignment;
        if (piece.kind != PIECE_STATEMENT) {
            continue;
        }
        if (!assignment_read(piece.tokens, arena, &assignment)) {
            refused +=
                statement_controls_transaction(piece.tokens) ? 0 : leftovers_refuse(leftovers);
            if (keeps_to_itself && source_hides_setting(&piece)) {
                add(&own, (struct leftover){NULL, NULL, label, piece.line});
            }
            continue;
        }
        drop_replaced(leftovers, &assignment);
        drop_replaced(&own, &assignment);
        bool resets = !assignment.value && !assignment.unreadable;
        if (!keeps_to_itself) {
            leftovers->shared |= !resets;
        } else if (!source_is_harmless(&assignment) && (!resets || leftovers->shared)) {
            add(&own, (struct leftover){assignment.name, assignment.value, label, piece.line});
        }
    }
    for (size_t i = 0; i < own.count; i++) {
        add(leftovers, own.items[i]);
    }
    return refused;
}
