#include "protocol/report_json.h"

#include "base/memory.h"
#include "model/columns.h"
#include "model/growth.h"
#include "json/write.h"

static void put_array(struct buffer *out, const char *name, const char *json)
{
    json_put_raw(out, name, json == NULL ? "[]" : json);
}

static void put_param(struct buffer *out, const struct spec *spec, const struct param *param,
                      struct arena *scratch)
{
    if (param->type == PARAM_STRING) {
        json_put_string(out, NULL, param->text);
    } else if (param->type == PARAM_RESULT) {
        const char *source = spec->entries[param->source].name;
        json_begin_object(out, NULL);
        json_put_string(out, "$result",
                        source ? arena_format(scratch, "%s.%s", source, param->text) : param->text);
        json_end_object(out);
    } else if (param->type == PARAM_OWN) {
        json_begin_object(out, NULL);
        json_put_integer(out, "$param", param->source + 1);
        json_end_object(out);
    } else {
        json_put_raw(out, NULL, param->text);
    }
}

void report_put_params(struct buffer *out, const struct spec *spec, const struct param *params,
                       uint32_t count)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    json_begin_array(out, "params");
    for (uint32_t i = 0; i < count; i++) {
        put_param(out, spec, &params[i], &scratch);
    }
    json_end_array(out);
}

void report_put_correlation_id(struct buffer *out, const char *group_id, uint32_t job)
{
    if (job == NO_JOB || group_id == NULL) {
        json_put_string(out, "correlation_id", group_id);
        return;
    }
    CLEANUP(buffer_free) struct buffer id = {0};
    buffer_add_string(&id, group_id);
    buffer_add_char(&id, '/');
    buffer_add_integer(&id, job);
    json_put_bytes(out, "correlation_id", id.data, id.length);
}

static void put_submitted(struct buffer *out, const struct spec *spec, uint32_t index)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    json_put_integer(out, "index", index);
    json_put_string(out, "name", spec_entry_of(spec, index)->name);
    report_put_correlation_id(out, spec->correlation_id, index);
    json_put_string(out, "target", spec->targets[spec_target_of(spec, index)]);
    json_put_string(out, "job_key", spec_job_key(spec, index, &scratch));

    if (spec->growth) {
        json_put_boolean(out, "remainder", growth_kind_of(spec, index) == GROWN_REMAINDER);
    }

    const struct param *params = NULL;
    uint32_t count = spec_params(spec, index, STEP_DO, &scratch, &params);
    report_put_params(out, spec, params, count);
}

static void put_result(struct buffer *out, const struct job_status *status,
                       const struct detail *run)
{
    if (status->state != JOB_FULFILLED || run->command[0] == '\0') {
        json_put_null(out, "result");
        return;
    }
    json_begin_object(out, "result");
    json_put_string(out, "command", run->command);
    json_put_integer_if(out, "row_count", run->row_count >= 0, run->row_count);
    columns_put_names(out, "columns", run->columns);
    columns_put_types(out, "column_types", run->columns);
    put_array(out, "rows", run->rows);
    json_put_boolean(out, "truncated", run->truncated);
    json_end_object(out);
}

static void put_undo(struct buffer *out, const struct job_status *status, const struct detail *undo)
{
    if (!status->undo_due) {
        json_put_null(out, "undo");
        return;
    }
    json_begin_object(out, "undo");
    json_put_string(out, "state", job_state_name(status->undo_state));
    report_put_error(out, "error", undo);
    json_end_object(out);
}

void report_put_job(struct buffer *out, const struct spec *spec, uint32_t index,
                    const struct job_status *status, const struct detail *run,
                    const struct detail *undo)
{
    static const struct detail nothing = {0};
    run = run == NULL ? &nothing : run;
    put_submitted(out, spec, index);
    json_put_string(out, "state", job_state_name(status->state));
    json_put_string(out, "effect", effect_name(status->effect));
    json_put_integer(out, "attempts", status->attempts);
    json_put_boolean(out, "cancel_requested", status->cancel_requested);
    json_put_boolean(out, "replayed", run->replayed);
    json_put_integer_if(out, "revision", run->revision && run->started_at_us, run->revision);
    json_put_time(out, "started_at", run->started_at_us);
    json_put_time(out, "ended_at", run->ended_at_us);
    put_result(out, status, run);
    put_array(out, "notices", run->notices);
    report_put_error(out, "error", run);
    put_undo(out, status, undo);
}

void report_put_failure(struct buffer *out, const struct detail *detail)
{
    json_put_string(out, "code", failure_code_name(detail->failure));
    json_put_string(out, "sqlstate", detail->sqlstate[0] != '\0' ? detail->sqlstate : NULL);
    json_put_string(out, "message", detail->message);
    json_put_string(out, "detail", detail->error_detail);
    json_put_string(out, "hint", detail->hint);
}

void report_put_error(struct buffer *out, const char *name, const struct detail *detail)
{
    if (detail == NULL || detail->failure == FAILURE_NONE) {
        json_put_null(out, name);
        return;
    }
    json_begin_object(out, name);
    report_put_failure(out, detail);
    json_end_object(out);
}

void report_put_counts(struct buffer *out, const char *name, const struct counts *counts)
{
    json_begin_object(out, name);
    json_put_integer(out, "total", counts->total);
    json_put_integer(out, "waiting", counts->waiting);
    json_put_integer(out, "running", counts->running);
    json_put_integer(out, "fulfilled", counts->fulfilled);
    json_put_integer(out, "rejected", counts->rejected);
    json_put_integer(out, "cancelled", counts->cancelled);
    json_put_integer(out, "applied", counts->applied);
    json_put_integer(out, "undone", counts->undone);
    json_put_integer(out, "unknown", counts->unknown);
    json_end_object(out);
}
