#include "base/memory.h"
#include "fuzz.h"
#include "model/timing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(memory_release) char *text = memory_bytes(data, size);
    struct timing timing = {text, .zone_name = TIMING_DEFAULT_ZONE};
    struct error error;
    if (!cron_parse(text, &timing.cron, &error)) {
        require_message(&error);
        return 0;
    }
    CLEANUP(buffer_free) struct buffer words = {0};
    timing_describe(&timing, &words);
    int64_t now_us = INT64_C(1800000000) * US_PER_SECOND;
    int64_t first_us = timing_next_us(&timing, now_us);
    int64_t second_us = timing_next_us(&timing, first_us);
    REQUIRE(first_us > now_us && second_us > first_us);
    REQUIRE(timing_previous_us(&timing, second_us) == first_us);
    return 0;
}
