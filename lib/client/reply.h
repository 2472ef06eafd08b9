/* Replies inside the library. A reply owns its strings; the client owns it until it is taken. */
#pragma once

#include "base/arena.h"
#include "client/settle.h"
#include "json/read.h"

struct settle_reply {
    struct arena arena;
    int64_t id;
    const char *result;
    const char *error_code;
    const char *error_message;
    struct settle_reply *prev, *next;
};

/* A reply with no outcome yet. */
settle_reply *reply_new(int64_t id);
void reply_set_result(settle_reply *reply, struct json result);
/* `error` is a JSON-RPC error object. */
void reply_set_error(settle_reply *reply, struct json error);
void reply_fail(settle_reply *reply, const char *code, const char *message);
