#include "base/duration.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "fuzz.h"

static void try_duration(const char *text)
{
    struct error error;
    int64_t duration_ms = 0;
    if (!duration_parse(text, &duration_ms, &error)) {
        require_message(&error);
        return;
    }
    char written[DURATION_TEXT_SIZE];
    int64_t again_ms = -1;
    REQUIRE(duration_ms >= 0 && duration_ms <= DURATION_MAX_MS);
    REQUIRE(duration_parse(duration_format(duration_ms, written), &again_ms, &error));
    REQUIRE(again_ms == duration_ms);
}

static void try_timestamp(const char *text)
{
    struct error error;
    int64_t time_us = 0;
    if (!timestamp_parse(text, &time_us, &error)) {
        require_message(&error);
        return;
    }
    char written[TIMESTAMP_TEXT_SIZE];
    int64_t again_us = 0;
    REQUIRE(timestamp_parse(timestamp_format(time_us, written), &again_us, &error));
    REQUIRE(again_us == time_us);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(memory_release) char *text = memory_bytes(data, size);
    try_duration(text);
    try_timestamp(text);
    return 0;
}
