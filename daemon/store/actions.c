#include "store/actions.h"

#include "base/memory.h"
#include "protocol/request_json.h"
#include "json/write.h"

enum {
    INDEXES_MAX = 100
};

/* What was asked for, beyond the method and its subject. */
static char *detail_of(const struct request *asked)
{
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    if (asked->reason || asked->note) {
        json_put_string(&out, "reason", asked->reason ? asked->reason : asked->note);
    }
    if (asked->limits.sets_concurrency) {
        json_put_integer(&out, "concurrency", asked->limits.concurrency);
    }
    if (asked->limits.sets_rate) {
        json_put_double(&out, "rate", asked->limits.rate);
    }
    if (asked->method == METHOD_RESOLVE) {
        json_put_string(&out, "effect", effect_name(asked->effect));
        json_put_integer(&out, "jobs", asked->index_count);
        json_begin_array(&out, "indexes");
        for (uint32_t i = 0; i < asked->index_count && i < INDEXES_MAX; i++) {
            json_put_integer(&out, NULL, asked->indexes[i]);
        }
        json_end_array(&out);
    }
    json_end_object(&out);
    return buffer_take(&out);
}

#define ACTION(asked, text)                                                                        \
    .caller = pg_text((asked)->caller), .owner = pg_text((asked)->user),                           \
    .method = pg_text(method_name((asked)->method)), .detail = pg_text(text)

void store_group_action(struct pg_request *request, const struct request *asked, struct id group)
{
    CLEANUP(memory_release) char *detail = detail_of(asked);
    pg_request_query(request, SQL(record_group_action, ACTION(asked, detail),
                                  .subject = pg_text(asked->key), .group = pg_id(group)));
}

void store_queue_action(struct pg_request *request, const struct request *asked)
{
    CLEANUP(memory_release) char *detail = detail_of(asked);
    pg_request_query(
        request, SQL(record_queue_action, ACTION(asked, detail), .subject = pg_text(asked->queue)));
}

void store_schedule_action(struct pg_request *request, const struct request *asked)
{
    CLEANUP(memory_release) char *detail = detail_of(asked);
    pg_request_query(request, SQL(record_schedule_action, ACTION(asked, detail),
                                  .subject = pg_text(asked->schedule.name)));
}
