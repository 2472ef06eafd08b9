#include "cli/flow/schedule_time.h"

#include "base/duration.h"
#include "base/timestamp.h"
#include "cli/base/json_get.h"
#include "cli/base/time_input.h"
#include "cli/render/schedule_view.h"
#include "json/write.h"

/* Well into the next day, however long this one is. */
#define INTO_NEXT_DAY_US (INT64_C(36) * 3600 * US_PER_SECOND)

bool schedule_time_put(struct cli *cli, struct json answer, const char *flag, bool to_end,
                       struct buffer *out, struct error *error)
{
    const char *text = args_text(cli->args, flag);
    int64_t time_us;
    if (!text || duration_parse(text, &time_us, error) || timestamp_parse(text, &time_us, error)) {
        json_put_if_given(out, flag, text);
        return true;
    }
    if (!schedule_view_take_zone(&cli->arena, answer)) {
        return error_set(
            error, ERROR_INVALID,
            "--%s: this machine does not have the zone as the home has it; give a time "
            "with its offset, as in 2026-03-01T00:00:00+01:00",
            flag);
    }
    if (!time_input_parse(text, timestamp_now_us(), &time_us, error)) {
        return error_prefix(error, "--%s: ", flag);
    }
    if (to_end && time_input_is_day(text)) {
        time_input_parse("today", time_us + INTO_NEXT_DAY_US, &time_us, error);
        time_us--;
    }
    json_put_time(out, flag, time_us);
    return true;
}
