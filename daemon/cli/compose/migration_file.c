/* The files of goose, dbmate and sql-migrate, which hold a migration and its way back. */
#include <string.h>

#include "cli/base/output.h"
#include "cli/compose/sql_source.h"
#include "model/statement.h"

/* What a pass over the file finds. Lines are 0 for what it does not have. */
struct halves {
    size_t first_up, first_down;
    size_t unmarked; /* the first statement before any marker */
    bool down_has_work;
    bool controls_transaction;
    size_t no_transaction;
};

static void note_first(size_t *line, const struct piece *piece)
{
    *line = *line ? *line : piece->line;
}

static struct halves find_halves(struct source *source)
{
    struct halves halves = {0};
    struct splitter splitter = source_script(source).splitter;
    bool down = false;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        if (piece.kind == PIECE_UP || piece.kind == PIECE_DOWN) {
            down = piece.kind == PIECE_DOWN;
            note_first(down ? &halves.first_down : &halves.first_up, &piece);
            if (!down && (source_mentions(&piece, "transaction:false") ||
                          source_mentions(&piece, "notransaction"))) {
                note_first(&halves.no_transaction, &piece);
            }
        } else if (piece.kind == PIECE_DIRECTIVE && source_mentions(&piece, "transaction")) {
            note_first(&halves.no_transaction, &piece);
        } else if (down) {
            halves.down_has_work = true;
        } else if (piece.kind == PIECE_DIRECTIVE) {
            source_refuse(source, piece.line,
                          "Settle does not fill in ${NAME} from the environment; remove this, and "
                          "use :name and -v");
        } else if (piece.kind == PIECE_STATEMENT) {
            halves.controls_transaction |= statement_controls_transaction(piece.tokens);
            if (!halves.first_up) {
                note_first(&halves.unmarked, &piece);
            }
        }
    }
    return halves;
}

/* Of a down half only the line ends stay. */
static void add_half(struct buffer *out, const char *from, const char *to, bool down)
{
    if (!down) {
        buffer_add(out, from, (size_t)(to - from));
    }
    for (; down && from < to; from++) {
        buffer_add_string(out, *from == '\n' ? "\n" : "");
    }
}

static void drop_down_halves(struct source *source)
{
    struct buffer kept = {0};
    struct splitter splitter = source_script(source).splitter;
    const char *from = source->text.data;
    bool down = false;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        if (piece.kind == (down ? PIECE_UP : PIECE_DOWN)) {
            add_half(&kept, from, piece.text, down);
            from = piece.text;
            down = !down;
        }
    }
    add_half(&kept, from, from + strlen(from), down);
    buffer_free(&source->text);
    source->text = kept;
}

void source_keep_up_half(struct source *source)
{
    struct halves halves = find_halves(source);
    if (halves.first_up && halves.unmarked) {
        source_refuse(source, halves.unmarked,
                      "this statement is in neither half of the migration, whose up half begins on "
                      "line %zu; move it, or remove it",
                      halves.first_up);
    }
    if (halves.down_has_work && !halves.first_up && !halves.unmarked) {
        source_refuse(source, halves.first_down,
                      "the file has only a down half; to run that, remove this comment");
    } else if (halves.down_has_work) {
        if (!source->is_migration) {
            say("%s: only its up half runs; the down half, from line %zu, is left out",
                source->label, halves.first_down);
        }
        drop_down_halves(source);
    }
    /* Those tools also need that directive in a file that has a BEGIN and COMMIT of its own. */
    if (halves.no_transaction && source->is_migration) {
        source->no_transaction = true;
    } else if (halves.no_transaction && !halves.controls_transaction && !source->no_transaction) {
        say("%s: it runs as with --no-transaction, since line %zu asks for that", source->label,
            halves.no_transaction);
        source->no_transaction = true;
    }
}
