/* What a dry run can tell of a script: its syntax, and whether it can run in a transaction. Names
 * are not looked up, since one statement may create what the next uses. */
#include <string.h>

#include "base/memory.h"
#include "exec/script.h"
#include "model/statement.h"

enum {
    WINDOW_BYTES = 256 * 1024,
    WINDOW_STATEMENTS = 4096,
    REFUSED_NAMED_MAX = 100,
};

/* A statement, and where it is in the text that was sent. */
struct sent_statement {
    struct piece piece;
    size_t offset;
};

static void refuse(struct run *run, const char *places)
{
    run_fail(run, 0, FAILURE_SQL, "25001", "%s cannot run inside a transaction block", places);
}

void inspect_check_transaction(struct run *run)
{
    const struct entry *entry = run_entry(run, 0);
    const char *name =
        statement_cannot_run_in_transaction((struct lexer){run_statement(run, entry)->sql});
    if (name && (entry->transactional || run->work->kind == STEP_UNDO)) {
        refuse(run, name);
    }
}

/* The server parses the whole text before it refuses to prepare more than one statement, so that
 * refusal means the syntax is right. Its message depends on the language; its source does not. It
 * also comes first in a transaction that has failed, as this one has after its first window. */
static void on_parsed(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    const struct script_run *state = run->script;
    const char *source = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);
    if (source && strcmp(source, "exec_parse_message") == 0) {
        return;
    }
    const char *place = locate_position(result, state->text.data);
    if (!place) {
        run_check(run, step, result);
        return;
    }
    size_t offset = (size_t)(place - state->text.data);
    const struct sent_statement *statement = &state->sent[state->sent_count - 1];
    while (statement->offset > offset) {
        statement--;
    }
    size_t inside = offset - statement->offset;
    locate_failure(run, step, result, &statement->piece,
                   statement->piece.text +
                       (inside < statement->piece.length ? inside : statement->piece.length));
}

/* No SET has run, so a string is made to read the same whether or not a backslash escapes. */
static void mask_escapes(const struct piece *piece, char *copy)
{
    struct lexer tokens = piece->tokens;
    for (struct token token; (token = lexer_next(&tokens)).type != TOKEN_END;) {
        if (token.text[0] != '\'' || !memchr(token.text, '\\', token.length)) {
            continue;
        }
        char *inside = copy + (token.text - piece->text);
        for (size_t i = 1; i + 1 < token.length; i++) {
            inside[i] = (char)(inside[i] == '\\' || inside[i] == '\'' ? '_' : inside[i]);
        }
    }
}

static void add_statement(struct script_run *state, const struct piece *piece, bool session_escapes)
{
    size_t offset = state->text.length;
    state->sent =
        memory_grow(state->sent, &state->sent_capacity, state->sent_count + 1, sizeof *state->sent);
    state->sent[state->sent_count++] = (struct sent_statement){*piece, offset};
    buffer_add(&state->text, piece->text, piece->length);
    if (piece->tokens.backslash_escapes != session_escapes) {
        mask_escapes(piece, state->text.data + offset);
    }
    buffer_add_char(&state->text, ';');
}

static void note_if_refused(struct script_run *state, const struct piece *piece)
{
    const char *name = statement_cannot_run_in_transaction(piece->tokens);
    if (name && state->refused_count++ < REFUSED_NAMED_MAX) {
        CLEANUP(memory_release) char *place = locate_line(state->entry, piece->line);
        state->refused =
            state->refused ? arena_format(&state->arena, "%s, %s: %s", state->refused, place, name)
                           : arena_format(&state->arena, "%s: %s", place, name);
    }
}

static void send_window(struct run *run)
{
    struct script_run *state = run->script;
    struct pg_connection *connection = run->slot->connection;
    struct piece piece;
    struct error problem;
    enum script_finding finding = SCRIPT_STATEMENT;
    state->sent_count = 0;
    buffer_set_length(&state->text, 0);
    while (state->sent_count < WINDOW_STATEMENTS && state->text.length < WINDOW_BYTES &&
           (finding = script_next(&state->script, &piece, &problem)) == SCRIPT_STATEMENT) {
        note_if_refused(state, &piece);
        add_statement(state, &piece, script_session_escapes(run));
    }
    if (state->sent_count > 0) {
        buffer_add_string(&state->text, "SELECT");
        pg_send_prepare(connection, state->text.data, 0, NULL,
                        (struct pg_listener){on_parsed, run, 0});
    } else if (finding == SCRIPT_END && state->refused) {
        refuse(run, state->refused);
    }
    bool ended = finding == SCRIPT_END && state->sent_count == 0;
    run_end_flight(run, ended ? inspect_conclude : send_window);
}

void inspect_script(struct run *run)
{
    session_send_settings(run, script_run_new(run, 0)->entry, 0, true);
    run_end_flight(run, send_window);
}
