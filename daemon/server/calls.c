#include "server/calls.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "server/client.h"
#include "server/output.h"
#include "server/watch.h"

struct pending {
    struct client *client;
    struct call *call;
    struct batch *batch; /* or NULL */
    struct watch *watch; /* or NULL */
    char *id;            /* NULL: a notification */
    size_t input_bytes;
    struct pending *prev, *next;
};

static void forget(struct pending *pending)
{
    struct client *client = pending->client;

    batch_release(pending->batch);
    DL_DELETE(client->calls, pending);
    client->call_count--;
    client->server->call_count--;
    client->server->input_bytes -= pending->input_bytes;
    free(pending->id);
    free(pending);
}

static void on_answer(void *context, const struct error *error, struct buffer *result)
{
    struct pending *pending = context;
    struct client *client = pending->client;
    struct answer_to to = {client, pending->batch, pending->id};
    bool succeeded = false;

    if (error != NULL) {
        output_answer_error(&to, rpc_error_number(error->code), error);
    } else {
        succeeded = output_answer(&to, result);
    }
    if (pending->watch != NULL) {
        watch_answered(client, pending->watch, succeeded);
    }
    forget(pending);
    client_touch(client);
}

static bool check_room(const struct client *client, const struct request *request,
                       struct error *error)
{
    const struct server *server = client->server;
    const struct server_limits *limits = &server->limits;

    if (server->finishing) {
        return error_set(error, ERROR_UNAVAILABLE, "the daemon is stopping");
    }
    /* Otherwise each new connection would bring a new allowance. */
    if (client->call_count < FEW_CALLS &&
        engine_stats(server->engine).abandoned_calls < limits->max_waiters) {
        return true;
    }
    if (server_calls(server) >= limits->max_waiters) {
        return error_set(error, ERROR_OVERLOADED,
                         "%" PRIu32 " calls are in progress, all that max_waiters allows",
                         limits->max_waiters);
    }
    if (request->document != NULL &&
        server_input_bytes(server) + request->document_length > limits->max_input_mb * MEBIBYTE) {
        return error_set(error, ERROR_OVERLOADED,
                         "calls in progress fill all %" PRIu32 " MiB of max_input_mb",
                         limits->max_input_mb);
    }
    return true;
}

static bool start(const struct answer_to *to, struct rpc_call *call, struct error *error)
{
    struct client *client = to->client;
    struct request *request = call->request;
    struct watch *watch = NULL;

    if (!check_room(client, request, error)) {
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
    struct pending *pending = memory_zeroed(1, sizeof *pending);
    pending->client = client;
    pending->batch = to->id != NULL ? batch_hold(to->batch) : NULL;
    pending->watch = watch;
    pending->id = memory_string(to->id);
    pending->input_bytes = request->document_length;
    DL_APPEND(client->calls, pending);
    client->call_count++;
    client->server->call_count++;
    client->server->input_bytes += pending->input_bytes;

    call->request = NULL;
    pending->call = engine_call(client->server->engine, request, on_answer, pending);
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
    return output_has_room(client, length);
}

static void refuse_batch(struct client *client)
{
    struct error error;

    error_set(&error, ERROR_OVERLOADED,
              "unsent answers leave no room for those of this batch (max_output_mb)");
    output_error(client, RPC_NULL_ID, &error);
}

void calls_start(struct client *client, struct rpc_message *message)
{
    struct error error;

    if (message->batch && !has_room_for_errors(client, message)) {
        refuse_batch(client);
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
    if (client->fd < 0) {
        calls_abandon(client);
        watch_end(client);
    }
}

void calls_abandon(struct client *client)
{
    struct pending *pending;
    struct pending *next;

    DL_FOREACH_SAFE (client->calls, pending, next) {
        engine_abandon(pending->call);
        forget(pending);
    }
}
