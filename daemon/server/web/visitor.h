/* An HTTP connection that has shown a token, as a client of the daemon. It is the connection's
 * owner, and `struct clients` frees it. */
#pragma once

#include "model/token.h"
#include "server/metrics/scrapes.h"

struct visitor;

/* Makes it the connection's owner, in place of one that had another token. NULL, with an error, if
 * there is no room for a client. */
struct visitor *visitor_of(struct http_connection *connection, const struct known_token *token,
                           struct clients *all, struct scrapes *scrapes, struct error *error);

/* Each of these three leads to an answer. */
void visitor_call(struct visitor *visitor, struct evbuffer *body);
void visitor_scrape(struct visitor *visitor);
/* Also for a connection that has no visitor, or whose request has not arrived whole. */
void visitor_refuse(struct clients *all, struct http_connection *connection, int status,
                    const struct error *error);

/* As the connection's handlers. */
void visitor_grows(struct visitor *visitor, size_t length);
void visitor_end_input(struct visitor *visitor);
void visitor_sent(struct visitor *visitor);
void visitor_lose_connection(struct visitor *visitor);
