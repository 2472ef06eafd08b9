/* What an attempt's settings and SQL show of the session state that PostgreSQL cannot reset. The
 * SQL is searched for words, inside strings too, since those may be the body of a DO block. A wrong
 * guess costs no more than a new connection. It starts zeroed, and the caller owns it. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "model/spec.h"

struct session_use {
    /* Two lists of custom settings. Once it has been set, such a name never reads as NULL again. */
    struct buffer defines;
    struct buffer reads; /* before it defines them, if it does */
    /* The settings that it makes and that give literals a value, as text to compare. */
    struct buffer styles;
    bool restyles; /* its SQL makes such a setting too */
    bool locks;  /* it may have a LOCK TABLE; so may an opaque one, whose search has ended early */
    bool opaque; /* it may use and leave state that has no name here: a library's, say */
    size_t size; /* of what has been searched */
};

/* In the order in which they take effect. */
void session_use_add_settings(struct session_use *use, const struct entry *entry);
void session_use_add_sql(struct session_use *use, const char *sql, bool plain);
void session_use_free(struct session_use *use);

/* A list of names is their text in lower case, each with a NUL after it. */
bool name_list_has(const struct buffer *names, const char *name);
void name_list_add(struct buffer *names, const char *name);
/* The name after `name`, or the first for NULL. NULL after the last. */
const char *name_list_next(const struct buffer *names, const char *name);
