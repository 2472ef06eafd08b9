/* A method's parameters to a request. Safe to call from any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "model/request.h"
#include "json/read.h"

enum {
    REQUEST_REASON_MAX = 4096,
    REQUEST_CORRELATION_ID_MAX = 1024,
    REQUEST_CORRELATION_IDS_MAX = 1000,
    LIST_LIMIT_DEFAULT = 50,
    LIST_LIMIT_MAX = 1000,
};

bool method_from_json(struct json name, enum method *method);

/* `params` has passed json_check, and may be absent. Returns NULL, or a request for the caller to
 * free: its spec is unbound, its `document` lies in `params` and it has no `message` yet.
 * `watch` has its filters in `key`, `queue` and `filter.correlation_id`, and sets in `events` the
 * bit of each event_type that it asks for. */
struct request *request_from_json(enum method method, struct json params, uint32_t *events,
                                  struct error *error);
const char *method_name(enum method method);
