/* One screen of `settle top`, made from `info` with its activity. */
#pragma once

#include "base/buffer.h"
#include "json/read.h"

/* Adds lines of at most `columns`; 0 is no limit. */
void top_screen_render(struct json info, int columns, struct buffer *out);
