#include "client/reply.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

settle_reply *reply_new(int64_t id)
{
    settle_reply *reply = memory_zeroed(1, sizeof *reply);
    reply->id = id;
    return reply;
}

void reply_set_result(settle_reply *reply, struct json result)
{
    reply->result = result.text ? arena_bytes(&reply->arena, result.text, result.length) : "null";
}

void reply_set_error(settle_reply *reply, struct json error)
{
    const char *code = json_string(json_member(json_member(error, "data"), "code"), &reply->arena);
    const char *message = json_string(json_member(error, "message"), &reply->arena);
    reply->error_code = code ? code : "internal";
    reply->error_message = message ? message : "the daemon gave no reason";
}

void reply_fail(settle_reply *reply, const char *code, const char *message)
{
    reply->error_code = arena_string(&reply->arena, code);
    reply->error_message = arena_string(&reply->arena, message);
}

static struct json descend(struct json value, const char *step)
{
    if (json_type_of(value) != JSON_ARRAY) {
        return json_member(value, step);
    }
    char *end;
    long index = strtol(step, &end, 10);
    struct json_cursor cursor = json_open(value);
    struct json item;
    while (*end == '\0' && json_next_item(&cursor, &item)) {
        if (index-- == 0) {
            return item;
        }
    }
    return (struct json){0};
}

const char *settle_reply_get(settle_reply *reply, const char *path)
{
    CLEANUP(memory_release) char *steps = memory_string(path);
    struct json value = json_trusted(reply->result);
    char *rest;
    for (char *step = strtok_r(steps, ".", &rest); step; step = strtok_r(NULL, ".", &rest)) {
        value = descend(value, step);
    }
    if (json_type_of(value) == JSON_STRING) {
        return json_string(value, &reply->arena);
    }
    return json_is_given(value) ? arena_bytes(&reply->arena, value.text, value.length) : NULL;
}

int64_t settle_reply_id(const settle_reply *reply)
{
    return reply->id;
}

const char *settle_reply_result(const settle_reply *reply)
{
    return reply->result;
}

const char *settle_reply_error_code(const settle_reply *reply)
{
    return reply->error_code;
}

const char *settle_reply_error_message(const settle_reply *reply)
{
    return reply->error_message;
}

void settle_reply_free(settle_reply *reply)
{
    if (reply) {
        arena_free(&reply->arena);
        free(reply);
    }
}
