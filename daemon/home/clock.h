/* Keeps timestamp_now_us() on the home's clock, so that the machine's own decides nothing. Joining,
 * each heartbeat and each of the writer's transactions read that clock. */
#pragma once

#include "home/home.h"

/* Makes the reading the request's last statement. Returns the value to give clock_hear. */
int64_t clock_ask(struct pg_request *request);
/* The request has succeeded. */
void clock_hear(struct node *node, int64_t asked_us, const struct pg_reply *reply);
