#include "cli/compose/split_script.h"

#include "base/memory.h"
#include "cli/compose/carried_settings.h"
#include "model/preview.h"
#include "json/write.h"

/* A COPY and a SET keep a transaction: it does them no harm, and their effect is then never
 * unknown. */
static struct entry_text text_of(const struct piece *piece, bool sets,
                                 const struct carried_settings *settings, const char *file,
                                 struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer fields = {0};
    bool is_script = sets || piece->copy != COPY_NONE;
    json_begin_object(&fields, NULL);
    json_put_boolean(&fields, "transactional", is_script);
    if (sets) {
        json_put_boolean(&fields, "read_only", true);
    }
    json_begin_object(&fields, "settings");
    carried_put(settings, &fields);
    json_end_object(&fields);
    json_end_object(&fields);

    return (struct entry_text){is_script ? "script" : "sql", carried_text_of(piece, arena), file,
                               piece->line, arena_string(arena, fields.data)};
}

static const char *name_of(const struct builder *builder, const char *script_name,
                           struct entry_text text, bool shares_line, struct arena *arena)
{
    const char *name = preview_of_sql(arena, text.text);
    if (text.file) {
        name = arena_format(arena, "%s:%zu: %s", script_name, text.line, name);
    }
    return !text.file || shares_line ? arena_format(arena, "%s (job %zu)", name, builder->count)
                                     : name;
}

bool split_script_put(struct builder *builder, const struct args *own, const char *name,
                      struct source *source, struct error *error)
{
    if (!builder_refuse_statement_flags(own, "a script without a transaction", error)) {
        return false;
    }
    CLEANUP(arena_free) struct arena of_settings = {0};
    struct carried_settings settings = carried_begin(source->args, &of_settings);
    struct script script = source_script(source);
    size_t count_before = builder->count;
    size_t last_line = 0;
    for (struct piece piece; splitter_next(&script.splitter, &piece);) {
        struct error problem;
        struct assignment assignment;
        bool valid = script_check_piece(&script, &piece, &problem);
        if (valid && piece.kind == PIECE_STATEMENT) {
            bool sets = assignment_read(piece.tokens, settings.arena, &assignment);
            CLEANUP(arena_free) struct arena arena = {0};
            struct entry_text text = text_of(&piece, sets, &settings, source->file, &arena);
            /* Only an undo could make this fail, and that has been refused. */
            builder_put_entry(builder, own,
                              name_of(builder, name, text, piece.line == last_line, &arena), text,
                              error);
            last_line = piece.line;
            valid = sets ? carried_assign(&settings, source->args, &assignment, &problem)
                         : carried_check_work(&settings, &piece, &problem);
        }
        if (!valid) {
            source_refuse(source, piece.line, "%s", problem.message);
        }
    }
    builder->has_split_script |= builder->count > count_before + 1;
    return true;
}
