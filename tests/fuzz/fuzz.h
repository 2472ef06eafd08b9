/* What every fuzz target has: libFuzzer's entry point, and a check that stops the run. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"
#include "json/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                        \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

static inline void require_message(const struct error *error)
{
    size_t length = strlen(error->message);
    REQUIRE(length > 0 && text_valid_prefix(error->message, length) == length);
}

static inline void require_json_line(const struct buffer *text)
{
    struct json value;
    struct error error;
    REQUIRE(json_check(text->data, text->length, &value, &error));
    REQUIRE(memchr(text->data, '\n', text->length) == NULL);
}
