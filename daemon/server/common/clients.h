/* The life of all clients together: taking one in, serving the woken ones, closing them. */
#pragma once

#include "server/common/client.h"

void clients_init(struct clients *all, struct event_base *base);
/* Closes and frees every client, after waiting for the worker. */
void clients_clear(struct clients *all);
/* Takes `client`, which begins a zeroed block from malloc. The transport then sets its caller. */
void clients_add(struct clients *all, struct client *client, const struct transport *transport);

/* As the server's functions of the same names. */
void clients_configure(struct clients *all, const struct limits *limits, struct policy *policy);
void clients_finish(struct clients *all, void (*done)(void *context), void *context);
