#include "model/request.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/validate.h"

struct request *request_new(enum method method)
{
    struct request *request = memory_zeroed(1, sizeof *request);

    request->method = method;
    request->until = UNTIL_SETTLED;
    request->timeout_ms = -1;
    request->page.limit = PAGE_LIMIT_DEFAULT;
    return request;
}

void request_take_spec(struct request *request, struct spec *spec)
{
    struct error error;
    request->spec = spec;
    if (!spec_validate_scripts(spec, &error) || !spec_validate_no_unused_fields(spec, &error)) {
        request->refusal = arena_string(&request->arena, error.message);
    }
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

bool request_may_see(const struct request *request, const char *user)
{
    return request->admin || strcmp(request->user, user) == 0;
}
