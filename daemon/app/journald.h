/* Log lines as entries for systemd-journald, each field under its own name in capitals. */
#pragma once

#include "base/log.h"

bool journald_is_standard_error(void);
/* Adds one entry, in a form that only journald_write reads. */
void journald_format(struct buffer *out, enum log_level level, const char *event,
                     const struct log_field *fields, size_t count);
/* May block. */
void journald_write(const struct buffer *entries);
