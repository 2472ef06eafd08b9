/* JSON-RPC 2.0 as a server speaks it: one line to its calls, and the envelopes of the answers.
 * Safe to call from any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "model/request.h"

enum {
    RPC_MESSAGE_MAX = 64 * 1024 * 1024,
    RPC_BATCH_MAX = 1000,
    RPC_ID_MAX = 1024,
};

#define RPC_NULL_ID "null"

/* A request, or why there is none. */
struct rpc_call {
    const char *id;          /* JSON text as the client wrote it; NULL for a notification */
    struct request *request; /* the message's, until somebody takes it and leaves NULL */
    uint32_t events;         /* as request_from_json sets it */
    const struct error *error;
    int number; /* of the error */
};

struct rpc_message {
    struct arena arena;
    bool batch; /* the answers go in one array */
    struct rpc_call *calls;
    size_t count;
};

/* Fills `message` whatever the line holds: what cannot be read is one call with an error. The
 * requests' documents lie in `line` until rpc_keep_documents. */
void rpc_read(const char *line, size_t length, struct rpc_message *message);
/* Gives each request its own `message`. `block` is NULL, or the line as a block from malloc, which
 * this takes so that the largest document is not copied. */
void rpc_keep_documents(struct rpc_message *message, char *block);
/* Frees the call's request and puts the error in its place. */
void rpc_refuse(struct rpc_message *message, struct rpc_call *call, const struct error *error);
void rpc_message_free(struct rpc_message *message);
/* The id of a request that is not read to its end, if it stands before `params`; else "null". */
const char *rpc_early_id(const char *start, size_t length, struct arena *arena);

int rpc_error_number(enum error_code code);
/* All of an answer that comes before its result; a closing brace ends it. */
void rpc_begin_result(struct buffer *out, const char *id);
/* The same for a notification and its parameters. */
void rpc_begin_notification(struct buffer *out, const char *method);
void rpc_put_error(struct buffer *out, const char *id, int number, const struct error *error);
