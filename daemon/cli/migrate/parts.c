#include "cli/migrate/parts.h"

#include <string.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/compose/carried_settings.h"
#include "cli/migrate/file_text.h"
#include "model/statement.h"
#include "json/write.h"

/* Those who queue behind a waiting ALTER wait this long at most. */
#define LOCK_TIMEOUT "500ms"

enum {
    DIGEST_LENGTH = 32
};

struct splitting {
    struct source source;
    struct arena *arena;
    struct carried_settings settings;
    struct parts *parts;
    struct piece begin; /* of the transaction that is being read; its text is NULL outside one */
    const char *block_settings;
    bool has_committed; /* without a BEGIN: it has ended the transaction that its tool gave it */
};

struct part part_empty(void)
{
    return (struct part){"-- nothing", 1, "nothing", "{}", .transactional = true};
}

static const char *settings_text(const struct splitting *splitting, bool limits_locks)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    json_begin_object(&text, NULL);
    if (limits_locks && !carried_value(&splitting->settings, "lock_timeout")) {
        json_put_string(&text, "lock_timeout", LOCK_TIMEOUT);
    }
    carried_put(&splitting->settings, &text);
    json_end_object(&text);
    return arena_string(splitting->arena, text.data);
}

static void add(struct splitting *splitting, struct part part)
{
    struct parts *parts = splitting->parts;
    part.digest =
        arena_bytes(splitting->arena, folder_checksum(splitting->arena, part.text), DIGEST_LENGTH);
    parts->items =
        arena_grow(splitting->arena, parts->items, parts->count, &parts->capacity, sizeof part);
    parts->items[parts->count++] = part;
}

static bool begins_with(struct lexer tokens, const char *words)
{
    return lexer_take(&tokens, words);
}

static bool needs_no_transaction(const struct piece *piece)
{
    return statement_cannot_run_in_transaction(piece->tokens) ||
           (begins_with(piece->tokens, "DO") && source_mentions(piece, "commit;"));
}

/* What these do decides whether they can have one. */
static bool may_need_no_transaction(const struct piece *piece)
{
    return needs_no_transaction(piece) || begins_with(piece->tokens, "CALL") ||
           begins_with(piece->tokens, "REINDEX") || begins_with(piece->tokens, "CLUSTER") ||
           (begins_with(piece->tokens, "DO") &&
            (source_mentions(piece, "commit") || source_mentions(piece, "call ")));
}

/* It waits for other transactions, by a lock behind which no reader or writer queues. */
static bool waits_harmlessly(const struct piece *piece)
{
    return lexer_finds(piece->tokens, "CONCURRENTLY") ||
           (begins_with(piece->tokens, "VACUUM") && !lexer_finds(piece->tokens, "FULL"));
}

static void read_index(struct part *part, struct lexer tokens, struct arena *arena)
{
    part->drops_index = lexer_take(&tokens, "DROP INDEX CONCURRENTLY");
    if (!part->drops_index && !lexer_take(&tokens, "CREATE INDEX CONCURRENTLY") &&
        !lexer_take(&tokens, "CREATE UNIQUE INDEX CONCURRENTLY")) {
        return;
    }
    if (!lexer_take(&tokens, "IF NOT EXISTS") && !lexer_take(&tokens, "IF EXISTS") &&
        begins_with(tokens, "ON")) {
        return;
    }
    do {
        part->index = token_value(lexer_next(&tokens), arena);
    } while (lexer_take(&tokens, "."));
}

static void add_statement(struct splitting *splitting, const struct piece *piece)
{
    struct part part = {carried_text_of(piece, splitting->arena), piece->line,
                        .transactional = !may_need_no_transaction(piece)};
    part.settings = settings_text(splitting, part.transactional || !waits_harmlessly(piece));
    read_index(&part, piece->tokens, splitting->arena);
    add(splitting, part);
}

/* `end` is just after its COMMIT, or NULL if the file leaves that to its tool. */
static void add_transaction(struct splitting *splitting, const char *end)
{
    const char *start = splitting->begin.tokens.at;
    CLEANUP(source_free) struct source block = splitting->source;
    block.text = (struct buffer){0};
    block.line = splitting->begin.line;
    buffer_add(&block.text, start, end ? (size_t)(end - start) : strlen(start));
    buffer_add_string(&block.text, end ? "" : "\n;COMMIT");
    source_check(&block, (struct source_shape){.is_script = true});
    splitting->source.problem_count = block.problem_count;
    add(splitting, (struct part){arena_string(splitting->arena, block.text.data), block.line,
                                 .settings = splitting->block_settings, .transactional = true});
    splitting->begin.text = NULL;
}

static bool is_begin(const struct piece *piece)
{
    return begins_with(piece->tokens, "BEGIN") || begins_with(piece->tokens, "START TRANSACTION");
}

static bool take_statement(struct splitting *splitting, const struct piece *piece,
                           struct error *problem)
{
    struct assignment assignment;
    bool in_transaction = splitting->begin.text != NULL;
    bool commits = begins_with(piece->tokens, "COMMIT") || begins_with(piece->tokens, "END");
    if (!statement_controls_transaction(piece->tokens) &&
        assignment_read(piece->tokens, splitting->arena, &assignment)) {
        return (in_transaction && assignment.local) ||
               carried_assign(&splitting->settings, splitting->source.args, &assignment, problem);
    }
    if (commits && in_transaction) {
        add_transaction(splitting, piece->text + piece->length);
    } else if (commits) {
        splitting->has_committed = true;
    } else if (in_transaction) {
        const char *name = statement_cannot_run_in_transaction(piece->tokens);
        return !name ||
               error_set(problem, ERROR_INVALID, "%s cannot run inside the BEGIN of line %zu", name,
                         splitting->begin.line);
    } else if (is_begin(piece)) {
        splitting->begin = *piece;
        splitting->block_settings = settings_text(splitting, true);
    } else {
        add_statement(splitting, piece);
        return carried_check_work(&splitting->settings, piece, problem);
    }
    return true;
}

static void split(struct splitting *splitting)
{
    struct source *source = &splitting->source;
    struct script script = source_script(source);
    for (struct piece piece; splitter_next(&script.splitter, &piece);) {
        struct error problem;
        if (!script_check_piece(&script, &piece, &problem) ||
            (piece.kind == PIECE_STATEMENT && !take_statement(splitting, &piece, &problem))) {
            source_refuse(source, piece.line, "%s", problem.message);
        }
    }
    if (splitting->begin.text && splitting->has_committed) {
        add_transaction(splitting, NULL);
    } else if (splitting->begin.text) {
        source_refuse(source, splitting->begin.line, "this BEGIN has no COMMIT");
    }
}

/* Whether one job could not hold it, for its statements or for its transactions. */
static bool needs_split(const struct source *source, bool *has_transaction)
{
    bool commits = false;
    struct splitter splitter = source_script(source).splitter;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        if (piece.kind == PIECE_STATEMENT && needs_no_transaction(&piece)) {
            return true;
        }
        commits |= piece.kind == PIECE_STATEMENT &&
                   (begins_with(piece.tokens, "COMMIT") || begins_with(piece.tokens, "END"));
    }
    CLEANUP(script_free) struct script script = source_script(source);
    struct piece piece;
    struct error problem;
    enum script_finding finding = SCRIPT_END;
    while (commits && (finding = script_next(&script, &piece, &problem)) == SCRIPT_STATEMENT) {
    }
    *has_transaction = commits;
    return finding == SCRIPT_PROBLEM;
}

static void add_whole(struct splitting *splitting)
{
    struct source *source = &splitting->source;
    source_check(source, (struct source_shape){.is_script = true});
    const char *text = input_trim(source->text.data);
    if (*text) {
        add(splitting,
            (struct part){arena_string(splitting->arena, text),
                          input_line_at(source->text.data, (size_t)(text - source->text.data)),
                          .settings = settings_text(splitting, true), .transactional = true});
    }
}

bool parts_read(const struct parts_request *request, struct arena *arena, struct parts *parts)
{
    const struct args *args = file_text_args(request->args, request->schema, arena);
    struct splitting splitting = {file_text_read(args, request->file, request->schema, arena),
                                  arena, carried_begin(args, arena), parts};
    struct source *source = &splitting.source;
    bool has_transaction = false;
    bool must = needs_split(source, &has_transaction);
    *parts = (struct parts){.split_unasked = must && !source->no_transaction};
    parts->is_split = must || request->must_split || (source->no_transaction && !has_transaction);
    if (parts->is_split) {
        split(&splitting);
    } else {
        add_whole(&splitting);
    }
    if (parts->count == 0) {
        add(&splitting, part_empty());
    }
    source_free(source);
    return source->problem_count == 0;
}
