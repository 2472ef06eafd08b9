/* The answer to `check`, for people: each entry's plan or error, and what running it would do. */
#pragma once

#include "json/read.h"

/* How many statements have an error of their own, and how many a target that is out of reach. */
struct findings {
    int64_t faulty;
    int64_t unreachable;
};

struct findings check_view_count(struct json answer);
/* `resume_text` says what --resume would do, or is NULL. */
void check_view_print(struct arena *arena, struct json answer, bool prepared,
                      const char *resume_text);
