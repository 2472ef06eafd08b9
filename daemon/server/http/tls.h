/* A certificate with its key, ready for connections. Any thread may load or release one. */
#pragma once

#include <event2/bufferevent.h>

#include "base/error.h"

struct tls;

/* Blocks on the two PEM files. Returns NULL on failure. */
struct tls *tls_load(const char *certificate_path, const char *key_path, struct error *error);
bool tls_has_expired(struct tls *tls);
/* These two accept NULL. */
struct tls *tls_hold(struct tls *tls);
void tls_release(struct tls *tls);
/* The server's end of a connection whose descriptor is set later. Returns NULL on failure. */
struct bufferevent *tls_accept(struct tls *tls, struct event_base *base);
