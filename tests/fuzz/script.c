#include "model/script.h"

#include <string.h>

#include "base/memory.h"
#include "fuzz.h"
#include "model/statement.h"

static void require_pieces_in_order(const char *text)
{
    const char *reached = text;
    size_t line = 1;
    struct splitter splitter = splitter_of(text, 1, false);
    struct splitter sliced = splitter;
    sliced.slice = 3;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        struct piece same;
        do {
            REQUIRE(splitter_next(&sliced, &same));
        } while (same.kind == PIECE_UNFINISHED);
        REQUIRE(same.text == piece.text && same.length == piece.length && same.rows == piece.rows);
        REQUIRE(piece.length > 0 && piece.text >= reached && piece.tokens.at >= piece.text);
        for (; reached < piece.tokens.at; reached++) {
            line += *reached == '\n';
        }
        REQUIRE(piece.line == line);
        const char *end = piece.rows ? piece.rows + piece.rows_length : piece.text + piece.length;
        REQUIRE(!piece.rows || (piece.rows > piece.text + piece.length && end[0] == '\\'));
        for (; reached < end; reached++) {
            REQUIRE(*reached != '\0');
            line += *reached == '\n';
        }
    }
}

/* Read alone, as the server gets it, a statement is still one, and ends no transaction. */
static void require_safe_to_send(const struct piece *piece)
{
    CLEANUP(memory_release) char *sql = memory_bytes(piece->text, piece->length);
    struct splitter splitter = splitter_of(sql, 1, piece->tokens.backslash_escapes);
    struct piece alone;
    REQUIRE(splitter_next(&splitter, &alone) && alone.length == piece->length);

    struct lexer words = {sql};
    bool is_savepoint = lexer_take(&words, "SAVEPOINT") || lexer_take(&words, "RELEASE") ||
                        lexer_take(&words, "ROLLBACK TO") ||
                        lexer_take(&words, "ROLLBACK WORK TO") ||
                        lexer_take(&words, "ROLLBACK TRANSACTION TO");
    REQUIRE(!statement_is_empty(sql) && (is_savepoint || !statement_controls_transaction(words)));
    statement_cannot_run_in_transaction(piece->tokens);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(memory_release) char *text = memory_bytes(data, size);
    require_pieces_in_order(text);

    struct entry entry = {.run = {.sql = text, .script = true}, .line = 1};
    script_apply_begin(&entry);
    CLEANUP(script_free) struct script script = script_of(&entry);
    struct piece piece;
    struct error error;
    bool sound = true;
    for (enum script_finding finding; (finding = script_next(&script, &piece, &error));) {
        if (finding == SCRIPT_STATEMENT) {
            require_safe_to_send(&piece);
        } else {
            require_message(&error);
            sound = false;
        }
    }
    /* What a script's BEGIN asks for is what its job gets. */
    REQUIRE(script_check(&entry, &error) == sound);
    REQUIRE(!sound || (entry.isolation == script.isolation && entry.read_only == script.read_only));
    return 0;
}
