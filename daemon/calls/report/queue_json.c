#include "calls/report/queue_json.h"

#include "json/write.h"

static void put_rate(struct buffer *out, const char *name, double rate)
{
    if (rate > 0) {
        json_put_double(out, name, rate);
    } else {
        json_put_null(out, name);
    }
}

void queues_put(struct buffer *out, const char *label, const char *name, struct queue_state state)
{
    json_put_string(out, label, name);
    json_put_boolean(out, "paused", state.paused);
    limits_put(out, state.concurrency, state.rate);
    json_put_integer_if(out, "tenant_concurrency", state.tenant_concurrency > 0,
                        state.tenant_concurrency);
    put_rate(out, "tenant_rate", state.tenant_rate);
}

void limits_put(struct buffer *out, uint32_t concurrency, double rate)
{
    json_put_integer_if(out, "concurrency", concurrency > 0, concurrency);
    put_rate(out, "rate", rate);
}
