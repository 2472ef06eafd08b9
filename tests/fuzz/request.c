#include "base/memory.h"
#include "fuzz.h"
#include "protocol/rpc.h"

static void require_answerable(const struct rpc_call *call)
{
    CLEANUP(buffer_free) struct buffer answer = {0};
    const char *id = call->id == NULL ? RPC_NULL_ID : call->id;
    REQUIRE((call->request == NULL) != (call->error == NULL));
    if (call->error != NULL) {
        require_message(call->error);
        rpc_put_error(&answer, id, call->number, call->error);
    } else {
        rpc_begin_result(&answer, id);
        buffer_add_string(&answer, "null}");
    }
    require_json_line(&answer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *line = (const char *)data;
    CLEANUP(rpc_message_free) struct rpc_message message;
    rpc_read(line, size, &message);
    rpc_keep_documents(&message, NULL);
    REQUIRE(message.count > 0);
    for (size_t i = 0; i < message.count; i++) {
        require_answerable(&message.calls[i]);
    }
    CLEANUP(buffer_free) struct buffer id = {0};
    buffer_add_string(&id, rpc_early_id(line, size, &message.arena));
    require_json_line(&id);
    return 0;
}
