/* Group ids: a UUID of version 7, so that ids made together lie together in an index. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct id {
    uint8_t bytes[16];
};

enum {
    ID_TEXT_SIZE = 37
};

/* Ids from one thread sort in the order in which they were made. */
struct id id_new(void);
/* The thread's next ids sort after this one too, whatever the clock says. */
void id_follow(struct id id);
/* About when the id was made; or later than that, if the clock had gone back. */
int64_t id_time_us(struct id id);
bool id_equal(struct id left, struct id right);
/* Writes the UUID's usual form and returns `text`. */
char *id_format(struct id id, char text[ID_TEXT_SIZE]);
bool id_parse(const char *text, struct id *id);
