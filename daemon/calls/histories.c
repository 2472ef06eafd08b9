/* `migrations`: what is applied in each database or schema. It asks some targets at a time, first
 * for their schemas and then for the histories, and creates nothing in any. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "calls/methods.h"
#include "model/names.h"
#include "protocol/rpc.h"
#include "runner/target.h"
#include "store/histories.sql.h"
#include "store/snapshot.sql.h"
#include "json/write.h"

enum {
    TARGETS_AT_ONCE = 16,
    TENANTS_MAX = 10000, /* in one target */
    READ_TIMEOUT_MS = 25000,
};

struct question {
    struct survey *survey;
    const char *target;
    struct buffer tenants; /* a JSON array, once it is answered */
    const char *error;
};

struct survey {
    struct call *call;
    struct question *questions; /* for each of the spec's targets */
    uint32_t asked, answered;
    struct arena arena;
    struct names digests;
    struct buffer applied; /* a JSON object, begun */
    size_t bytes;
};

static void answer(struct survey *survey)
{
    struct call *call = survey->call;
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_begin_array(&out, "targets");
    for (uint32_t i = 0; i < survey->answered; i++) {
        struct question *question = &survey->questions[i];
        json_begin_object(&out, NULL);
        json_put_string(&out, "target", question->target);
        json_put_string(&out, "error", question->error);
        json_put_raw(&out, "tenants", question->tenants.data ? question->tenants.data : "[]");
        json_end_object(&out);
        buffer_free(&question->tenants);
    }
    json_end_array(&out);
    json_end_object(&survey->applied);
    json_put_raw(&out, "applied", survey->applied.data);
    json_end_object(&out);
    if (survey->bytes > RPC_MESSAGE_MAX) {
        buffer_free(&out);
        call_refuse(call, ERROR_TOO_LARGE,
                    "the histories come to more than 64 MiB; choose fewer targets or schemas");
    } else {
        call_succeed(call, &out);
    }
    buffer_free(&survey->applied);
    names_free(&survey->digests);
    arena_free(&survey->arena);
    free(survey);
}

static void ask_more(struct survey *survey);

static void conclude(struct question *question, const char *error)
{
    question->error = arena_string(&question->survey->arena, error);
    question->survey->answered++;
    ask_more(question->survey);
}

static void take_histories(struct question *question, struct json found)
{
    struct survey *survey = question->survey;
    struct json_cursor members = json_open(json_member(found, "applied"));
    json_put_value(&question->tenants, NULL, json_member(found, "tenants"));
    survey->bytes += question->tenants.length;
    for (struct json name, files; json_next_member(&members, &name, &files);) {
        const char *digest = json_string(name, &survey->arena);
        if (!names_find(&survey->digests, digest, strlen(digest))) {
            names_add(&survey->digests, digest, survey);
            json_put_value(&survey->applied, digest, files);
            survey->bytes += files.length;
        }
    }
}

static void on_histories(void *context, const struct pg_reply *reply)
{
    struct question *question = context;
    if (reply->status == PG_OK && question->survey->bytes <= RPC_MESSAGE_MAX) {
        struct pg_row row = pg_first_row(reply, &sql_gathered_histories);
        take_histories(question, json_trusted(pg_read_text(&row, "found")));
    }
    conclude(question, reply->status == PG_OK ? NULL : reply->error.message);
}

/* False, with the request freed, if the target is not there to be asked. */
static bool send_request(struct question *question, struct pg_request *request, pg_done *done)
{
    const struct call *call = question->survey->call;
    const struct target *target = target_find(call->runner, question->target);
    if (call->home->closing || !target || !target->configured) {
        pg_request_free(request);
        return false;
    }
    pg_request_set_timeout(request, READ_TIMEOUT_MS);
    pg_pool_send(target_reads(target), request, done, question);
    return true;
}

static bool ask_histories(struct question *question, struct pg_value schemas)
{
    const struct request *asked = question->survey->call->request;
    const char *history = asked->history;
    CLEANUP(buffer_free) struct buffer tables = {0};
    for (uint32_t i = 0; i < asked->table_count; i++) {
        pg_array_add(&tables, pg_text(asked->tables[i]));
    }
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(begin_snapshot));
    pg_request_query(request, SQL(choose_histories, .schemas = schemas, .tables = pg_array(&tables),
                                  .history = pg_text(history ? history : "default")));
    pg_request_query(request, SQL(gather_histories));
    pg_request_query(request, SQL(gathered_histories));
    pg_request_query(request, SQL(end_snapshot));
    return send_request(question, request, on_histories);
}

static bool is_chosen(const struct request *request, const char *schema)
{
    for (uint32_t i = 0; i < request->schema_count; i++) {
        if (fnmatch(request->schemas[i], schema, 0) == 0) {
            return true;
        }
    }
    return false;
}

static const char not_there[] = "the daemon is stopping, or no longer has this target";

static void on_schemas(void *context, const struct pg_reply *reply)
{
    struct question *question = context;
    if (reply->status != PG_OK) {
        conclude(question, reply->error.message);
        return;
    }
    CLEANUP(buffer_free) struct buffer schemas = {0};
    const PGresult *rows = pg_result(reply, &sql_users_schemas);
    size_t count = 0;
    for (int i = 0; i < PQntuples(rows); i++) {
        struct pg_row row = pg_row(rows, i);
        if (is_chosen(question->survey->call->request, pg_read_text(&row, "name"))) {
            pg_array_add(&schemas, pg_text(pg_read_text(&row, "name")));
            count++;
        }
    }
    if (count == 0 || count > TENANTS_MAX) {
        conclude(question, count == 0 ? NULL : "more than 10,000 schemas match; choose fewer");
    } else if (!ask_histories(question, pg_array(&schemas))) {
        conclude(question, not_there);
    }
}

static bool ask(struct question *question)
{
    if (question->survey->call->request->schema_count == 0) {
        return ask_histories(question, pg_text(NULL));
    }
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(users_schemas));
    return send_request(question, request, on_schemas);
}

static void ask_more(struct survey *survey)
{
    const struct spec *spec = survey->call->request->spec;
    while (survey->asked < spec->target_count &&
           survey->asked - survey->answered < TARGETS_AT_ONCE) {
        struct question *question = &survey->questions[survey->asked];
        *question = (struct question){survey, spec->targets[survey->asked]};
        survey->asked++;
        if (!ask(question)) {
            question->error = not_there;
            survey->answered++;
        }
    }
    if (survey->answered == spec->target_count) {
        answer(survey);
    }
}

void histories_begin(struct call *call)
{
    const struct request *request = call->request;
    if (request->refusal) {
        call_refuse(call, ERROR_INVALID, "%s", request->refusal);
        return;
    }
    struct survey *survey = memory_zeroed(1, sizeof *survey);
    survey->call = call;
    survey->questions =
        arena_array(&survey->arena, request->spec->target_count, sizeof *survey->questions);
    json_begin_object(&survey->applied, NULL);
    ask_more(survey);
}
