#include "server/decode.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "loop/worker.h"
#include "server/calls.h"
#include "server/client.h"

struct decoding {
    struct client *client; /* outlives this; the thread reads only its caller */
    struct policy *policy;
    char *block;
    size_t length;
    struct rpc_message message;
};

static void decode(const struct policy *policy, const struct caller *caller, const char *line,
                   size_t length, struct rpc_message *message)
{
    struct error error;

    if (strspn(line, " \t\r") >= length) {
        *message = (struct rpc_message){0};
        return;
    }
    rpc_read(line, length, message);
    for (size_t i = 0; i < message->count; i++) {
        struct request *request = message->calls[i].request;
        if (request == NULL) {
            continue;
        }
        request->user = arena_string(&request->arena, caller->name);
        if (!policy_admit(policy, caller, request, &error)) {
            rpc_refuse(message, &message->calls[i], &error);
        }
    }
}

void decode_now(struct client *client, const char *line, size_t length)
{
    struct rpc_message message;

    decode(client->server->policy, &client->caller, line, length, &message);
    rpc_keep_documents(&message, NULL);
    calls_start(client, &message);
    rpc_message_free(&message);
}

static void work(void *context)
{
    struct decoding *decoding = context;

    rpc_message_free(&decoding->message);
    decode(decoding->policy, &decoding->client->caller, decoding->block, decoding->length,
           &decoding->message);
}

static void worked(void *context)
{
    struct decoding *decoding = context;
    struct client *client = decoding->client;
    struct server *server = client->server;
    bool outdated = decoding->policy != server->policy && !server->finishing;

    policy_release(decoding->policy);
    /* A reload meanwhile may have taken away a target or a grant. */
    if (outdated) {
        decoding->policy = policy_hold(server->policy);
        worker_run(server->decoder, work, worked, decoding);
        return;
    }
    server->input_bytes -= decoding->length;
    client->decoding--;
    rpc_keep_documents(&decoding->message, decoding->block);
    calls_start(client, &decoding->message);
    rpc_message_free(&decoding->message);
    free(decoding);
    client_touch(client);
}

void decode_on_worker(struct client *client, char *block, size_t length)
{
    struct server *server = client->server;
    struct decoding *decoding = memory_zeroed(1, sizeof *decoding);

    decoding->client = client;
    decoding->policy = policy_hold(server->policy);
    decoding->block = block;
    decoding->length = length;
    server->input_bytes += length;
    client->decoding++;
    worker_run(server->decoder, work, worked, decoding);
}
