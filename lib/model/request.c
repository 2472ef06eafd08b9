#include "model/request.h"

#include <stdlib.h>

#include "base/memory.h"

struct request *request_new(enum method method)
{
    struct request *request = memory_zeroed(1, sizeof *request);

    request->method = method;
    request->until = UNTIL_SETTLED;
    request->timeout_ms = -1;
    request->page.limit = PAGE_LIMIT_DEFAULT;
    return request;
}

void request_free(struct request *request)
{
    if (request == NULL) {
        return;
    }
    spec_free(request->spec);
    free(request->message);
    arena_free(&request->arena);
    free(request);
}
