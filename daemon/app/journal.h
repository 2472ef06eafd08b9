/* Log lines as entries of systemd's journal, each field under its own name in capitals. */
#pragma once

#include "base/log.h"

bool journal_is_standard_error(void);
/* Adds one entry, in a form that only journal_write reads. */
void journal_format(struct buffer *out, enum log_level level, const char *event,
                    const struct log_field *fields, size_t count);
/* May block. */
void journal_write(const struct buffer *entries);
