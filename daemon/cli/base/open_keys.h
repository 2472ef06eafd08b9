/* The keys of a private daemon's own groups that are not known to have settled. A daemon that is
 * started in its place is told of them, since one group may wait for another. */
#pragma once

#include "client/settle.h"
#include "json/read.h"

/* A set, which is NULL while it is empty. */
struct open_key;

/* Takes note of any call's answer. */
void open_keys_note(struct open_key **keys, const char *method, struct json answer);
/* Names each key in a call whose answer nobody needs. */
void open_keys_send(const struct open_key *keys, settle_client *client);
void open_keys_free(struct open_key *keys);
