/* A statement that does nothing but change a setting: SET, RESET or SELECT set_config(...). */
#pragma once

#include "model/lexer.h"

struct assignment {
    const char *name;  /* NULL for RESET ALL */
    const char *value; /* as set_config takes it; NULL for the default, or if `unreadable` */
    bool unreadable;   /* the value is written in a way that only the server can read */
    bool local;
};

/* Whether the statement, which has no semicolon, is such a statement. Its texts are made in
 * `arena`. */
bool assignment_read(struct lexer statement, struct arena *arena, struct assignment *assignment);
/* Whether it names this setting; RESET ALL names none. */
bool assignment_is_of(const struct assignment *assignment, const char *name);
/* The setting's value after this statement, if it was `earlier` (or NULL) before. That matters for
 * DateStyle, which is a format and an order: a SET of one keeps the other. */
const char *assignment_value_after(const struct assignment *assignment, const char *earlier,
                                   struct arena *arena);
/* Whether it makes client_encoding one in which UTF-8 would be misread. */
bool assignment_leaves_utf8(const struct assignment *assignment);
/* Whether PostgreSQL takes a setting's value for false. NULL is not. */
bool assignment_value_is_off(const char *value);
