#include "store/accept.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "protocol/spec_json.h"

void store_part(struct pg_request *request, struct id group, const struct request *submit,
                uint32_t part)
{
    size_t offset = (size_t)part * DOCUMENT_PART_SIZE;
    size_t left = submit->document_length - offset;
    size_t length = left < DOCUMENT_PART_SIZE ? left : DOCUMENT_PART_SIZE;
    pg_request_query(request, SQL(write_part, .group = pg_id(group), .part = pg_integer(part),
                                  .bytes = pg_bytes(submit->document + offset, length)));
}

/* PostgreSQL has no array of arrays of different lengths, so a row set takes each as its text. */
static char *array_text(const char *const *items, uint32_t count)
{
    struct buffer text = {0};
    buffer_add_char(&text, '{');
    for (uint32_t i = 0; i < count; i++) {
        buffer_add_string(&text, i > 0 ? ",\"" : "\"");
        for (const char *at = items[i]; *at; at++) {
            if (*at == '"' || *at == '\\') {
                buffer_add_char(&text, '\\');
            }
            buffer_add_char(&text, *at);
        }
        buffer_add_char(&text, '"');
    }
    buffer_add_char(&text, '}');
    return buffer_take(&text);
}

void accept_init_row(struct group_row *row, const struct request *submit)
{
    const struct spec *spec = submit->spec;
    char id[ID_TEXT_SIZE];
    *row = (struct group_row){
        .id = id_new(),
        .key = memory_string(spec->key),
        .user = memory_string(submit->user),
        .mode = memory_string(mode_name(spec->mode)),
        .queue = memory_string(spec->queue),
        .tenant = memory_string(spec->tenant),
        .sequence = memory_string(spec->sequence),
        .priority = spec->priority,
        .revision = spec->revision,
        .run_at_us = spec->run_at_us,
        .state = {.round = 1, .reason.job = NO_JOB, .winner = NO_JOB},
        .counts = {.total = spec->job_count, .waiting = spec->job_count},
        .controls = {.concurrency = spec->concurrency, .rate = spec->rate},
    };
    row->correlation_id =
        memory_string(spec->correlation_id ? spec->correlation_id : id_format(row->id, id));
    memcpy(row->fingerprint, spec->fingerprint, sizeof row->fingerprint);
}

/* To the set if there is one, and otherwise to the request. */
static void add_accept(struct pg_rowset *set, struct pg_request *request,
                       const struct group_row *group, const struct request *submit, int64_t guard)
{
    const struct spec *spec = submit->spec;
    CLEANUP(memory_release) char *targets = array_text(spec->targets, spec->target_count);
    CLEANUP(memory_release)
    char *signals = spec->signal_count > 0 ? array_text(spec->signals, spec->signal_count) : NULL;
    CLEANUP(memory_release) char *guards = guard ? memory_format("{%" PRId64 "}", guard) : NULL;
    CLEANUP(buffer_free) struct buffer bindings = {0};
    spec_bindings_to_json(spec, &bindings);
    bool in_parts = submit->document_length > DOCUMENT_INLINE_MAX;
    struct pg_statement statement = SQL(
        accept_group, .id = pg_id(group->id), .id_time = pg_time(id_time_us(group->id)),
        .run_at = pg_time(group->run_at_us), .format = pg_integer(SPEC_FORMAT),
        .key = pg_text(group->key), .correlation_id = pg_text(group->correlation_id),
        .submitter = pg_text(group->user), .mode = pg_text(group->mode),
        .fingerprint = pg_bytes(group->fingerprint, sizeof group->fingerprint),
        .bindings = pg_text(bindings.data),
        .document = pg_if(!in_parts, pg_bytes(submit->document, submit->document_length)),
        .owner = pg_if(group->owner != 0, pg_bigint(group->owner)),
        .deadline_ms = pg_if(spec->deadline_ms != 0, pg_bigint(spec->deadline_ms)),
        .retain_ms = pg_if(spec->retain_ms != SPEC_RETAIN_FOREVER, pg_bigint(spec->retain_ms)),
        .retain_stated = pg_boolean(spec->retain_stated), .rate = pg_double(spec->rate),
        .concurrency = pg_integer(spec->concurrency), .priority = pg_integer(spec->priority),
        .total = pg_integer(spec->job_count), .queue = pg_text(spec->queue),
        .signals = pg_text(signals), .guards = pg_text(guards), .targets = pg_text(targets),
        .tenant = pg_text(spec->tenant ? spec->tenant : ""), .sequence = pg_text(spec->sequence));
    if (set) {
        pg_rowset_add(set, &sql_accept_groups, statement);
    } else {
        pg_request_query(request,
                         (struct pg_statement){&sql_accept_cleared_group, statement.values});
    }
}

void store_accept(struct pg_rowset *set, const struct group_row *group,
                  const struct request *submit, int64_t guard)
{
    add_accept(set, NULL, group, submit, guard);
}

void store_cleared_accept(struct pg_request *request, const struct group_row *group,
                          const struct request *submit, int64_t guard)
{
    const struct spec *spec = submit->spec;
    CLEANUP(buffer_free) struct buffer after = {0};
    for (uint32_t i = 0; i < spec->after_count; i++) {
        pg_array_add(&after, pg_text(spec->after[i]));
    }
    if (spec->sequence) {
        store_lock_sequence(request, spec->sequence);
    }
    if (spec->after_count > 0) {
        pg_request_query(request,
                         SQL(check_waits, .key = pg_text(spec->key), .after = pg_array(&after),
                             .most = pg_integer(SPEC_WAITERS_MAX),
                             .submitter = pg_text(submit->admin ? NULL : submit->user)));
    }
    add_accept(NULL, request, group, submit, guard);
    if (spec->after_count > 0) {
        pg_request_query(request,
                         SQL(add_waits, .group = pg_id(group->id), .after = pg_array(&after)));
        store_group_row_by_id(request, group->id);
    }
}

bool accept_read_waits(const struct pg_reply *reply, struct error *error)
{
    struct pg_row row = pg_first_row(reply, &sql_check_waits);
    const char *problem = pg_read_text_or_empty(&row, "problem");
    enum error_code code = strcmp(problem, "unknown") == 0     ? ERROR_INVALID
                           : strcmp(problem, "filed") == 0     ? ERROR_OVERLOADED
                           : strcmp(problem, "forbidden") == 0 ? ERROR_FORBIDDEN
                                                               : ERROR_TOO_LARGE;
    return !*problem || error_set(error, code, "%s", pg_read_text(&row, "message"));
}

bool accepted_read(const struct pg_reply *reply, struct group_row *group)
{
    struct pg_row row;
    if (!pg_row_find(
            pg_result(reply, &sql_accept_group, &sql_accept_groups, &sql_accept_cleared_group),
            group->id, &row)) {
        return false;
    }
    group->accepted_at_us = pg_read_time(&row, "accepted_at");
    group->controls.start_at_us = pg_read_time(&row, "start_at");
    group->controls.deadline_at_us = pg_read_time(&row, "stop_at");
    group->owner = pg_read_integer(&row, "owner");
    group->controls.behind = pg_read_boolean(&row, "behind");
    return true;
}

void store_attach(struct pg_request *request, const struct request *submit,
                  const uint8_t fingerprint[SPEC_FINGERPRINT_SIZE], int64_t guard)
{
    pg_request_query(request,
                     SQL(attach_to_group, .key = pg_text(submit->spec->key),
                         .fingerprint = pg_bytes(fingerprint, SPEC_FINGERPRINT_SIZE),
                         .admin = pg_boolean(submit->admin), .submitter = pg_text(submit->user),
                         .correlation_id = pg_text(submit->spec->correlation_id),
                         .guard = pg_if(guard != 0, pg_bigint(guard))));
}
