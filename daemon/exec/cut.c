#include "exec/cut.h"

#include "base/memory.h"
#include "exec/capture.sql.h"
#include "exec/run.h"
#include "json/write.h"

enum {
    VALUES_BYTES_MAX = 1024 * 1024 /* of one job, which is stored in one write */
};

void cutting_clear(struct cutting *cutting)
{
    arena_free(&cutting->arena);
    names_free(&cutting->job_keys);
    *cutting = (struct cutting){0};
}

void cutting_add(struct run *run, enum grown_kind kind, const char *const *values, uint32_t count,
                 int64_t size)
{
    struct cut *cut = run->work->cut;
    CLEANUP(buffer_free) struct buffer text = {0};
    json_begin_array(&text, NULL);
    for (uint32_t i = 0; i < count; i++) {
        json_put_string(&text, NULL, values[i]);
    }
    json_end_array(&text);
    if (text.length > VALUES_BYTES_MAX) {
        run_fail(run, 0, FAILURE_LIMIT, "", "row %zu has more than the 1 MiB that a job may have",
                 cut->count + 1);
    } else if (!growth_has_room(run->work->spec->growth, cut->count, cut->bytes + text.length)) {
        run_fail(run, 0, FAILURE_LIMIT, "", GROWTH_LIMIT_MESSAGE);
    } else {
        cut_add(cut, kind, text.data, size);
    }
}

void cutting_conclude(struct run *run)
{
    if (run->work->cut->count == 0) {
        cut_add(run->work->cut, GROWN_EMPTY, NULL, 0);
    }
    run_decide(run, ENDING_CUT);
    run_roll_back(run);
}

void cutting_begin(struct run *run)
{
    const struct entry *entry = run_entry(run, 0);
    cut_clear(run->work->cut);
    run->unnamed = true;
    session_begin(run);
    run_send(run, "SET TRANSACTION READ ONLY", 0);
    session_suspend_job(run);
    guards_check_journal(run);
    session_resume_job(run);
    session_send_settings(run, entry, 0, true);
    run_query(run, SQL(take_default_styles), run_on_answer, 0);
    if (entry->expansion == EXPANSION_TABLE) {
        cut_table_begin(run);
    } else {
        cut_rows_begin(run);
    }
}
