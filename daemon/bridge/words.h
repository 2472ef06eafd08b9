/* What `settle` and `settle-http` say to each other. `settle-http` is a program of its own because
 * loading libcurl takes longer than a whole command on the socket.
 *
 * Its standard input is a socket on which it speaks the daemon's protocol, and it posts each call
 * to the URL. It has one call in hand at a time, and never sends one twice. While a call's bytes
 * are moving it writes a space now and then, so that a slow link is not taken for silence. It ends
 * when the socket is closed, or the stream of a `watch` ends. */
#pragma once

#define BRIDGE_PROGRAM "settle-http"

/* The first call, with `url`, `token`, `certificates` (PEM or null) and `plain_http`. It only
 * checks them, and connects to nothing. */
#define BRIDGE_OPEN "bridge.open"
/* Gives up the call before it. The result's `left` says whether that may have reached anybody. */
#define BRIDGE_DROP "bridge.drop"

/* Error codes beside the protocol's, for a call of which no byte was sent. */
#define BRIDGE_UNREACHED "unreached" /* another try may succeed */
#define BRIDGE_UNTRUSTED "untrusted" /* the server's certificate was refused */
