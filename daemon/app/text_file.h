/* A small text file that an operator wrote, in whatever editor. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

/* Fills the caller's empty buffer, without a byte order mark and with plain line ends. Refuses
 * more than 16 MiB and what is not UTF-8; the message begins with the path. */
bool text_file_read(const char *path, struct buffer *text, struct error *error);
