#include "server/common/decode.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "loop/worker.h"
#include "server/common/calls.h"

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
        if (request != NULL && !policy_admit(policy, caller, request, &error)) {
            rpc_refuse(message, &message->calls[i], &error);
        }
    }
}

void decode_now(struct client *client, const char *line, size_t length)
{
    struct rpc_message message;

    decode(client->all->policy, &client->caller, line, length, &message);
    rpc_keep_documents(&message, NULL);
    calls_start(client, &message);
    rpc_message_free(&message);
}

static void decode_block(void *context)
{
    struct decoding *decoding = context;

    rpc_message_free(&decoding->message);
    decode(decoding->policy, &decoding->client->caller, decoding->block, decoding->length,
           &decoding->message);
}

static void on_decoded(void *context)
{
    struct decoding *decoding = context;
    struct client *client = decoding->client;
    struct clients *all = client->all;
    bool outdated = decoding->policy != all->policy && !all->finishing;

    policy_release(decoding->policy);
    /* A reload meanwhile may have taken away a target or a grant. */
    if (outdated) {
        decoding->policy = policy_hold(all->policy);
        worker_run(all->decoder, decode_block, on_decoded, decoding);
        return;
    }
    client_count_input(client, -(ssize_t)decoding->length);
    client->decoding--;
    rpc_keep_documents(&decoding->message, decoding->block);
    calls_start(client, &decoding->message);
    rpc_message_free(&decoding->message);
    free(decoding);
    client_wake(client);
}

void decode_on_worker(struct client *client, char *block, size_t length)
{
    struct clients *all = client->all;
    struct decoding *decoding = memory_zeroed(1, sizeof *decoding);

    decoding->client = client;
    decoding->policy = policy_hold(all->policy);
    decoding->block = block;
    decoding->length = length;
    client_count_input(client, (ssize_t)length);
    client->decoding++;
    worker_run(all->decoder, decode_block, on_decoded, decoding);
}
