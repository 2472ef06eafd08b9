/* What a group's document has follow its settlement. */
#pragma once

#include "home/group_view.h"
#include "store/progress.h"

/* Adds the statements that accept the follow-ups and ask for the webhooks, which take effect only
 * with the settlement that comes after them. Sets `follow_ups` in the view's row. */
void follow_ups_compose(struct group_view *view, const struct progress_row *progress,
                        struct pg_request *request);
