/* How much clients may hold: connections, calls, and bytes of input and of output. The budgets are
 * shared by all clients of all transports, and each client has a small allowance besides. */
#pragma once

#include "base/error.h"
#include "base/timestamp.h"
#include "model/request.h"

struct client;
struct clients;

struct limits {
    uint32_t max_clients;
    uint32_t max_waiters;
    uint32_t max_input_mb;
    uint32_t max_output_mb;
    uint32_t reserved_descriptors; /* for the database and HTTP, whatever clients want */
};

/* What every client may use however much the others hold. */
enum {
    SMALL_MESSAGE = 128 * 1024, /* also: the most that is decoded on the loop */
    SMALL_OUTPUT = 64 * 1024,
    FEW_CALLS = 4,
};

/* A client that moves no byte for this long loses its buffers when others need the room. */
#define STALLED_US (2 * US_PER_SECOND)

/* Fits max_clients to the limit of open files, and warns if that lowers it. */
size_t limits_client_capacity(const struct limits *limits);
/* Sets the error for a client that is not let in. */
void limits_explain_full(const struct clients *all, struct error *error);

/* Logs that, for all transports together. */
void limits_warn_full(struct clients *all);
/* For a warning that callers can cause at will: true once in ten seconds. */
bool limits_is_time_to_warn(int64_t *warned_at_us);

/* What counts against max_waiters and max_input_mb. A call is carried out even if its client has
 * left, and goes on counting, or clients that never wait could pile up any number. */
size_t limits_calls(const struct clients *all);
size_t limits_input_bytes(const struct clients *all);

bool limits_check_call(const struct client *client, const struct request *request,
                       struct error *error);
/* For a message over SMALL_MESSAGE, each time that it grows. May refuse others' stalled ones. */
bool limits_check_big_message(struct client *client, size_t length, struct error *error);
/* Whether `length` more bytes may be kept for the client. May drop others that are stalled. */
bool limits_has_output_room(struct client *client, size_t length);
/* The client is so far behind with reading that its requests should wait. */
bool limits_is_backed_up(const struct client *client);
