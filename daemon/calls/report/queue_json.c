#include "calls/report/queue_json.h"

#include "json/write.h"

void queues_put(struct buffer *out, const char *label, const char *name, struct queue_state state)
{
    json_put_string(out, label, name);
    json_put_boolean(out, "paused", state.paused);
    limits_put(out, state.concurrency, state.rate);
}

void limits_put(struct buffer *out, uint32_t concurrency, double rate)
{
    json_put_integer_if(out, "concurrency", concurrency > 0, concurrency);
    if (rate > 0) {
        json_put_double(out, "rate", rate);
    } else {
        json_put_null(out, "rate");
    }
}
