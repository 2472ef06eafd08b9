/* Lines to `settle`. Writing blocks; if the command has gone, the next read shows it. */
#pragma once

#include "json/read.h"

void answer_with_result(int64_t id, struct json result);
void answer_with_error(int64_t id, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Passes on a message of the daemon's. */
void answer_with_message(struct json message);
/* Shows that bytes are moving. */
void answer_with_space(void);
