/* One call as an HTTP request, and what its response or its failure means. A post owns its texts,
 * and borrows the endpoint's handle while it runs. */
#pragma once

#include "base/buffer.h"
#include "bridge/endpoint.h"

struct post {
    const struct endpoint *endpoint;
    int64_t id;
    struct buffer request;
    struct buffer body; /* of an event stream, only the unfinished line */
    bool left;          /* the request may have reached somebody */
    bool answered;      /* by the first event of a stream */
    curl_off_t moved;   /* bytes in both directions, when that was last shown */
    char problem[CURL_ERROR_SIZE];
};

/* Sets the endpoint's handle up for the call in `request`, which it takes. */
void post_prepare(struct post *post, const struct endpoint *endpoint, int64_t id,
                  struct buffer *request);
/* Answers the call, unless it has its answer. */
void post_conclude(const struct post *post, CURLcode outcome);
void post_free(struct post *post);
