#include "protocol/rpc.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "protocol/request_json.h"
#include "json/read.h"
#include "json/write.h"

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    QUOTED_MAX = 80,
    HEAD_MAX = 2 * RPC_ID_MAX,
};

struct envelope {
    struct json jsonrpc, id, method, params;
    struct json bad_member; /* the name of a member that is unknown or repeated */
};

int rpc_error_number(enum error_code code)
{
    static const int numbers[] = {
        [ERROR_INVALID] = -32602,     [ERROR_KEY_CONFLICT] = -32001, [ERROR_NOT_FOUND] = -32002,
        [ERROR_WRONG_STATE] = -32003, [ERROR_FORBIDDEN] = -32004,    [ERROR_TOO_LARGE] = -32005,
        [ERROR_OVERLOADED] = -32006,  [ERROR_UNAVAILABLE] = -32007,  [ERROR_INTERNAL] = -32603,
    };
    return numbers[code];
}

static void fail(struct rpc_message *message, struct rpc_call *call, int number,
                 const struct error *error)
{
    struct error *copy = arena_array(&message->arena, 1, sizeof *copy);
    *copy = *error;
    call->error = copy;
    call->number = number;
}

void rpc_refuse(struct rpc_message *message, struct rpc_call *call, const struct error *error)
{
    request_free(call->request);
    call->request = NULL;
    fail(message, call, rpc_error_number(error->code), error);
}

static int quoted_length(struct json value)
{
    return (int)(value.length < QUOTED_MAX ? value.length : QUOTED_MAX);
}

static struct envelope open_envelope(struct json object)
{
    struct envelope envelope = {0};
    struct json_cursor cursor = json_open(object);
    struct json name;
    struct json value;

    while (json_type_of(object) == JSON_OBJECT && json_next_member(&cursor, &name, &value)) {
        struct json *slot = json_is_string(name, "jsonrpc")  ? &envelope.jsonrpc
                            : json_is_string(name, "id")     ? &envelope.id
                            : json_is_string(name, "method") ? &envelope.method
                            : json_is_string(name, "params") ? &envelope.params
                                                             : NULL;
        if (slot != NULL && slot->text == NULL) {
            *slot = value;
        } else {
            envelope.bad_member = name;
        }
    }
    return envelope;
}

static bool can_echo(struct json id)
{
    enum json_type type = json_type_of(id);
    return (type == JSON_STRING || type == JSON_NUMBER || type == JSON_NULL) &&
           id.length <= RPC_ID_MAX && text_valid_prefix(id.text, id.length) == id.length;
}

static const char *echo(struct json id, struct arena *arena)
{
    return can_echo(id) ? arena_bytes(arena, id.text, id.length) : RPC_NULL_ID;
}

static bool check_envelope(struct json object, const struct envelope *envelope, struct error *error)
{
    enum json_type params = json_type_of(envelope->params);

    if (json_type_of(object) != JSON_OBJECT) {
        return error_set(error, ERROR_INVALID, "a request must be an object");
    }
    if (!json_is_string(envelope->jsonrpc, "2.0")) {
        return error_set(error, ERROR_INVALID, "jsonrpc: must be \"2.0\"");
    }
    if (envelope->id.text != NULL && !can_echo(envelope->id)) {
        return error_set(error, ERROR_INVALID,
                         "id: must be null, a number or a UTF-8 string, of at most %d bytes",
                         RPC_ID_MAX);
    }
    if (json_type_of(envelope->method) != JSON_STRING) {
        return error_set(error, ERROR_INVALID, "method: must be a string");
    }
    if (params == JSON_BOOLEAN || params == JSON_NUMBER || params == JSON_STRING) {
        return error_set(error, ERROR_INVALID, "params: must be an object");
    }
    if (envelope->bad_member.text != NULL) {
        return error_set(error, ERROR_INVALID,
                         "unknown or repeated member %.*s: a request has jsonrpc, id, method and "
                         "params, each once",
                         quoted_length(envelope->bad_member), envelope->bad_member.text);
    }
    return true;
}

static void read_call(struct rpc_message *message, struct rpc_call *call, struct json object)
{
    struct envelope envelope = open_envelope(object);
    struct error error;
    enum method method;

    call->id = echo(envelope.id, &message->arena);
    if (!check_envelope(object, &envelope, &error)) {
        fail(message, call, INVALID_REQUEST, &error);
        return;
    }
    /* Only a valid request can be a notification. */
    if (envelope.id.text == NULL) {
        call->id = NULL;
    }
    if (!method_from_json(envelope.method, &method)) {
        error_set(&error, ERROR_NOT_FOUND, "there is no method %.*s",
                  quoted_length(envelope.method), envelope.method.text);
        fail(message, call, METHOD_NOT_FOUND, &error);
        return;
    }
    call->request = request_from_json(method, envelope.params, &call->events, &error);
    if (call->request == NULL) {
        rpc_refuse(message, call, &error);
    }
}

static struct rpc_call *add_calls(struct rpc_message *message, size_t count)
{
    message->count = count;
    message->calls = arena_array(&message->arena, count, sizeof *message->calls);
    return message->calls;
}

static void fail_whole(struct rpc_message *message, const char *id, int number_if_invalid,
                       const struct error *error)
{
    struct rpc_call *call = add_calls(message, 1);
    call->id = id;
    fail(message, call,
         error->code == ERROR_INVALID ? number_if_invalid : rpc_error_number(error->code), error);
}

static bool check_batch(size_t count, struct error *error)
{
    if (count > RPC_BATCH_MAX) {
        return error_set(error, ERROR_TOO_LARGE, "a batch holds at most %d requests, not %zu",
                         RPC_BATCH_MAX, count);
    }
    return count > 0 || error_set(error, ERROR_INVALID, "a batch must hold a request");
}

static void read_batch(struct rpc_message *message, struct json array)
{
    size_t count = json_count(array);
    struct error error;

    if (!check_batch(count, &error)) {
        fail_whole(message, RPC_NULL_ID, INVALID_REQUEST, &error);
        return;
    }
    struct rpc_call *call = add_calls(message, count);
    struct json_cursor cursor = json_open(array);
    struct json item;

    message->batch = true;
    while (json_next_item(&cursor, &item)) {
        read_call(message, call++, item);
    }
}

void rpc_read(const char *line, size_t length, struct rpc_message *message)
{
    struct json value;
    struct error error;

    *message = (struct rpc_message){0};
    if (!json_check(line, length, &value, &error)) {
        bool malformed = error.code == ERROR_INVALID;
        fail_whole(message, malformed ? RPC_NULL_ID : rpc_early_id(line, length, &message->arena),
                   PARSE_ERROR, &error);
    } else if (json_type_of(value) == JSON_ARRAY) {
        read_batch(message, value);
    } else {
        read_call(message, add_calls(message, 1), value);
    }
}

const char *rpc_early_id(const char *start, size_t length, struct arena *arena)
{
    static const char name[] = "\"params\"";
    CLEANUP(buffer_free) struct buffer head = {0};
    struct json value;
    struct error error;

    length = length < HEAD_MAX ? length : HEAD_MAX;
    const char *params = memmem(start, length, name, strlen(name));
    buffer_add(&head, start, params != NULL ? (size_t)(params - start) : length);
    if (params != NULL) {
        buffer_add_format(&head, "%s:0}", name);
    }
    if (!json_check(buffer_text(&head), head.length, &value, &error)) {
        return RPC_NULL_ID;
    }
    return echo(open_envelope(value).id, arena);
}

static struct request *largest_document(const struct rpc_message *message)
{
    struct request *largest = NULL;
    size_t length = 0;

    for (size_t i = 0; i < message->count; i++) {
        struct request *request = message->calls[i].request;
        if (request != NULL && request->document_length > length) {
            largest = request;
            length = request->document_length;
        }
    }
    return largest;
}

void rpc_keep_documents(struct rpc_message *message, char *block)
{
    struct request *block_owner = block != NULL ? largest_document(message) : NULL;

    for (size_t i = 0; i < message->count; i++) {
        struct request *request = message->calls[i].request;
        if (request != NULL && request != block_owner && request->document != NULL) {
            request->message = memory_bytes(request->document, request->document_length);
            request->document = request->message;
        }
    }
    if (block_owner == NULL) {
        free(block);
        return;
    }
    block_owner->message = block;
    /* Like a copy, it ends in a NUL; the envelope's closing brace leaves room for one. */
    block[(size_t)(block_owner->document - block) + block_owner->document_length] = '\0';
}

void rpc_message_free(struct rpc_message *message)
{
    for (size_t i = 0; i < message->count; i++) {
        request_free(message->calls[i].request);
    }
    arena_free(&message->arena);
    *message = (struct rpc_message){0};
}

static void begin_answer(struct buffer *out, const char *id)
{
    buffer_add_string(out, "{\"jsonrpc\":\"2.0\",\"id\":");
    buffer_add_string(out, id);
}

void rpc_begin_result(struct buffer *out, const char *id)
{
    begin_answer(out, id);
    buffer_add_string(out, ",\"result\":");
}

void rpc_begin_notification(struct buffer *out, const char *method)
{
    buffer_add_string(out, "{\"jsonrpc\":\"2.0\"");
    json_put_string(out, "method", method);
    buffer_add_string(out, ",\"params\":");
}

void rpc_put_error(struct buffer *out, const char *id, int number, const struct error *error)
{
    begin_answer(out, id);
    json_begin_object(out, "error");
    json_put_integer(out, "code", number);
    json_put_string(out, "message", error->message);
    json_begin_object(out, "data");
    json_put_string(out, "code", error_code_name(error->code));
    if (error->sqlstate[0] != '\0') {
        json_put_string(out, "sqlstate", error->sqlstate);
    }
    json_end_object(out);
    json_end_object(out);
    json_end_object(out);
}
