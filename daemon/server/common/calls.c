#include "server/common/calls.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "server/common/output.h"
#include "server/common/watch.h"

struct open_call {
    struct client *client;
    struct call *call;
    struct batch *batch; /* or NULL */
    struct watch *watch; /* or NULL */
    char *id;            /* NULL: a notification */
    size_t input_bytes;
    struct open_call *prev, *next;
};

static void remove_call(struct open_call *open)
{
    struct client *client = open->client;

    INVARIANT(client->call_count > 0 && client->all->call_count > 0);
    batch_release(open->batch);
    DL_DELETE(client->calls, open);
    client->call_count--;
    client->all->call_count--;
    client_count_input(client, -(ssize_t)open->input_bytes);
    free(open->id);
    free(open);
}

static void on_answer(void *context, const struct error *error, struct buffer *result)
{
    struct open_call *open = context;
    struct client *client = open->client;
    struct answer_to to = {client, open->batch, open->id};
    bool succeeded = false;

    if (error != NULL) {
        output_answer_error(&to, rpc_error_number(error->code), error);
    } else {
        succeeded = output_answer(&to, result);
    }
    if (open->watch != NULL) {
        watch_answered(client, open->watch, succeeded);
    }
    remove_call(open);
    client_wake(client);
}

static bool start(const struct answer_to *to, struct rpc_call *call, struct error *error)
{
    struct client *client = to->client;
    struct request *request = call->request;
    struct watch *watch = NULL;

    if (client->all->finishing) {
        return error_set(error, ERROR_UNAVAILABLE, "the daemon is stopping");
    }
    if (!limits_check_call(client, request, error)) {
        return false;
    }
    if (request->method == METHOD_WATCH) {
        watch = watch_begin(client, request, call->events, error);
        if (watch == NULL) {
            return false;
        }
    }
    /* Nobody will read a notification's report, so it need not hold a place until the end. */
    if (to->id == NULL && request->method == METHOD_SUBMIT && !request->abort_on_disconnect) {
        request->until = UNTIL_ACCEPTED;
    }
    struct open_call *open = memory_zeroed(1, sizeof *open);
    open->client = client;
    open->batch = to->id != NULL ? batch_hold(to->batch) : NULL;
    open->watch = watch;
    open->id = memory_string(to->id);
    open->input_bytes = request->document_length;
    DL_APPEND(client->calls, open);
    client->call_count++;
    client->all->call_count++;
    client_count_input(client, (ssize_t)open->input_bytes);

    call->request = NULL;
    open->call = engine_call(client->all->engine, request, on_answer, open);
    return true;
}

/* An error is sent even when there is no room, so a batch needs room for one to each call. */
static bool has_room_for_errors(struct client *client, const struct rpc_message *message)
{
    size_t length = 0;

    for (size_t i = 0; i < message->count; i++) {
        const char *id = message->calls[i].id;
        length += id != NULL ? strlen(id) + sizeof(struct error) : 0;
    }
    return limits_has_output_room(client, length);
}

void calls_start(struct client *client, struct rpc_message *message)
{
    struct error error;

    if (message->batch && !has_room_for_errors(client, message)) {
        error_set(&error, ERROR_OVERLOADED,
                  "unsent answers leave no room for those of this batch (max_output_mb)");
        output_error(client, RPC_NULL_ID, &error);
        return;
    }
    struct answer_to to = {client, message->batch ? batch_new(client) : NULL};
    for (size_t i = 0; i < message->count; i++) {
        struct rpc_call *call = &message->calls[i];
        to.id = call->id;
        if (call->request != NULL && !start(&to, call, &error)) {
            rpc_refuse(message, call, &error);
        }
        if (call->error != NULL) {
            output_answer_error(&to, call->number, call->error);
        }
    }
    batch_release(to.batch);
    /* The client left while its message was on the worker. What it asked for still happens. */
    if (client->state == CLIENT_CLOSED) {
        calls_abandon(client);
        watch_end(client);
    }
}

void calls_abandon(struct client *client)
{
    struct open_call *open;
    struct open_call *next;

    DL_FOREACH_SAFE (client->calls, open, next) {
        engine_abandon(open->call);
        remove_call(open);
    }
}
