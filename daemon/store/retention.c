#include "store/retention.h"

#include "base/timestamp.h"
#include "protocol/fingerprint.h"

enum {
    STEP_TIMEOUT_MS = 60000
};

struct pg_request *pruning_request_new(void)
{
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(take_pruning_turn));
    pg_request_set_timeout(request, STEP_TIMEOUT_MS);
    return request;
}

struct expired expired_read(const PGresult *result, int index, struct arena *arena)
{
    struct pg_row row = pg_row(result, index);
    return (struct expired){.id = pg_read_id(&row, "id"),
                            .targets = target_names_read(&row, "targets", arena),
                            .long_ago = pg_read_boolean(&row, "long_ago"),
                            .forgotten = pg_read_boolean(&row, "forgotten")};
}

void store_fresh_fingerprint(struct pg_request *request, struct id group, const struct spec *spec)
{
    pg_request_query(request, SQL(renew_fingerprint, .group = pg_id(group),
                                  .fingerprint = pg_bytes(spec ? spec->fingerprint : NULL,
                                                          SPEC_FINGERPRINT_SIZE),
                                  .version = pg_integer(FINGERPRINT_VERSION),
                                  .retain_stated = pg_boolean(spec && spec->retain_stated)));
}

void prune_list_add(struct prune_list *list, struct id group, bool forgotten)
{
    pg_array_add(&list->groups, pg_id(group));
    if (forgotten) {
        pg_array_add(&list->forgotten, pg_id(group));
    }
}

static void prune_list_free(struct prune_list *list)
{
    buffer_free(&list->groups);
    buffer_free(&list->forgotten);
}

#define PRUNE_VALUES(list, id)                                                                     \
    .groups = pg_array(&(list)->groups), .forgotten = pg_array(&(list)->forgotten),                \
    .installation = pg_id(id)

void store_prune_rows(struct pg_request *request, bool home, struct prune_list *list,
                      struct id installation)
{
    pg_request_query(request, home ? SQL(prune_home_rows, PRUNE_VALUES(list, installation))
                                   : SQL(prune_target_rows, PRUNE_VALUES(list, installation)));
    prune_list_free(list);
}

void store_prune_group_rows(struct pg_request *request, struct prune_list *list)
{
    pg_request_query(request, SQL(prune_group_rows, .groups = pg_array(&list->groups)));
    prune_list_free(list);
}

void store_sweep_target(struct pg_request *request, int64_t job_key_retain_ms,
                        struct id installation)
{
    pg_request_query(request,
                     SQL(sweep_target, .now = pg_time(timestamp_now_us()),
                         .retain_ms = pg_if(job_key_retain_ms >= 0, pg_bigint(job_key_retain_ms)),
                         .installation = pg_id(installation)));
}

bool pruning_has_more(const struct pg_reply *reply)
{
    struct pg_row row = pg_first_row(reply, &sql_prune_home_rows, &sql_prune_target_rows,
                                     &sql_sweep_keys, &sql_sweep_home, &sql_sweep_target);
    return pg_read_boolean(&row, "more");
}
