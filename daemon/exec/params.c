/* A step's parameters as PostgreSQL is sent them, with each `$result` looked up. */
#include "base/memory.h"
#include "exec/run.h"
#include "model/columns.h"
#include "json/read.h"

void params_note_step(struct run *run, const struct entry *entry, uint32_t step)
{
    const struct spec *spec = run->work->spec;
    if (!spec->atomic || run->work->kind != STEP_DO ||
        run->work->steps[step].job != entry->first_job) {
        return;
    }
    if (!run->cursor.entry_steps) {
        run->cursor.entry_steps = memory_zeroed(spec->entry_count, sizeof(uint32_t));
    }
    run->cursor.entry_steps[entry - spec->entries] = step + 1;
}

static const struct detail *find_source(struct run *run, uint32_t job, const struct param *param)
{
    const struct work *work = run->work;
    uint32_t after = run->cursor.entry_steps ? run->cursor.entry_steps[param->source] : 0;
    if (after > 0) {
        return after <= run->cursor.answered ? run->capture.details[after - 1] : NULL;
    }
    /* Steps and their sources tend to come in the same order. */
    uint32_t wanted = spec_result_source(work->spec, job, param);
    for (uint32_t i = 0; i < work->source_count; i++) {
        uint32_t at = (run->cursor.source_hint + i) % work->source_count;
        if (work->sources[at].job == wanted) {
            run->cursor.source_hint = at;
            return work->sources[at].detail;
        }
    }
    return NULL;
}

/* Returns what is wrong, or NULL. */
static const char *read_column(const struct detail *source, const char *column, struct arena *arena,
                               const char **value)
{
    if (!source) {
        return "the job has no result";
    }
    struct json_cursor rows = json_open(json_trusted(source->rows));
    struct json row;
    if (!json_next_item(&rows, &row)) {
        return source->truncated ? "the result was too large to keep, or has expired"
                                 : "the job returned no row";
    }
    struct json_cursor names = json_open(json_trusted(source->columns));
    struct json_cursor cells = json_open(row);
    struct json name;
    struct json cell;
    while (json_next_item(&names, &name) && json_next_item(&cells, &cell)) {
        if (json_is_string(name, column)) {
            *value = json_string(cell, arena);
            return NULL;
        }
    }
    CLEANUP(buffer_free) struct buffer known = {0};
    columns_put_names(&known, NULL, source->columns);
    return arena_format(arena, "there is no such column among %s", known.data);
}

const char *params_resolve(struct run *run, uint32_t step, struct arena *arena,
                           struct pg_values *values)
{
    const struct work *work = run->work;
    uint32_t job = work->steps[step].job;
    const struct param *params;
    uint32_t count = spec_params(run_spec(run, step), job, work->kind, arena, &params);
    const char **texts = count > 0 ? arena_array(arena, count, sizeof *texts) : NULL;
    *values = (struct pg_values){(int)count, texts};

    for (uint32_t i = 0; i < count; i++) {
        const struct param *param = &params[i];
        if (param->type != PARAM_RESULT) {
            texts[i] = param->text;
        } else if (work->purpose == WORK_ATTEMPT) {
            const char *fault =
                read_column(find_source(run, job, param), param->text, arena, &texts[i]);
            if (fault) {
                const char *name = work->spec->entries[param->source].name;
                return arena_format(arena, "$result \"%s%s%s\": %s", name ? name : "",
                                    name ? "." : "", param->text, fault);
            }
        }
    }
    return NULL;
}

void params_add_identity(struct run *run, uint32_t step, struct arena *arena,
                         struct pg_values *values)
{
    const char **texts = arena_array(arena, (size_t)values->count + 1, sizeof *texts);
    for (int i = 0; i < values->count; i++) {
        texts[i] = values->values[i];
    }
    texts[values->count++] = session_correlation_id(run, step);
    values->values = texts;
}
