#include "runner/follow_ups.h"

#include <stdlib.h>

#include "base/memory.h"
#include "core/follow_ups.h"
#include "model/follow_up.h"
#include "protocol/follow_up_json.h"
#include "store/accept.h"
#include "json/write.h"

_Static_assert((int)FOLLOW_UP_GROUP_MAX < (int)DOCUMENT_INLINE_MAX,
               "a follow-up is not stored in parts");

static void announce(struct group_view *view, const struct progress_row *progress,
                     struct request *const *submits, size_t count, struct pg_request *request)
{
    CLEANUP(buffer_free) struct buffer webhooks = {0};
    CLEANUP(buffer_free) struct buffer keys = {0};
    for (uint32_t i = 0; i < view->spec->webhook_count; i++) {
        pg_array_add(&webhooks, pg_text(view->spec->webhooks[i]));
    }
    json_begin_array(&keys, NULL);
    for (size_t i = 0; i < count; i++) {
        json_put_string(&keys, NULL, submits[i]->spec->key);
    }
    json_end_array(&keys);
    free(view->row.follow_ups);
    view->row.follow_ups = count > 0 ? buffer_take(&keys) : NULL;
    pg_request_query(request, SQL(announce_settlement, OWNED_VALUES(progress, view->row.owner),
                                  .follow_ups = pg_text(view->row.follow_ups),
                                  .webhooks = pg_array(&webhooks)));
}

void follow_ups_compose(struct group_view *view, const struct progress_row *progress,
                        struct pg_request *request)
{
    struct settled_round round = {view->row.user, view->spec, progress->state, progress->counts};
    struct request *submits[FOLLOW_UP_KINDS];
    size_t count = 0;
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        if (follow_up_is_due(view->spec, progress->state, progress->counts, kind)) {
            submits[count++] = follow_up_request(&round, kind);
        }
    }
    if (count > 0 || view->spec->webhook_count > 0) {
        announce(view, progress, submits, count, request);
    }
    for (size_t i = 0; i < count; i++) {
        CLEANUP(group_row_clear) struct group_row row;
        accept_init_row(&row, submits[i]);
        store_cleared_accept(request, &row, submits[i], 0);
        request_free(submits[i]);
    }
}
