/* Holds back a call's answer until the home shows that the other nodes have acted on it. */
#pragma once

#include "calls/call.h"

/* Adds a statement that gives one boolean: whether they have. */
typedef void confirm_ask(struct pg_request *request, const struct request *asked);

/* Ends the call with `result`, which it takes, or after wait_control_timeout_ms as `unavailable`
 * with the constant text `doubt`. */
void confirm_then_answer(struct call *call, confirm_ask *ask, struct buffer *result,
                         const char *doubt);
