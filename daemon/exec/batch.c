/* What one journal row can say of a whole batch. */
#include <inttypes.h>
#include <string.h>

#include "exec/internal.h"

static bool is_same_text(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

static bool is_same_result(const struct detail *left, const struct detail *right)
{
    return left->row_count == right->row_count && left->replayed == right->replayed &&
           left->truncated == right->truncated && strcmp(left->command, right->command) == 0 &&
           is_same_text(left->rows, right->rows) && is_same_text(left->columns, right->columns) &&
           is_same_text(left->notices, right->notices);
}

static int64_t place_of(const struct step *step)
{
    return (int64_t)step->generation << 32 | step->job;
}

static bool follows(const struct step *step)
{
    return place_of(step) == place_of(step - 1) + 1;
}

bool batch_is_uniform(const struct step *steps, struct detail *const *details, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++) {
        if (!follows(&steps[i]) || steps[i].attempts != steps[0].attempts ||
            !is_same_result(details[i], details[0])) {
            return false;
        }
    }
    return true;
}

char *batch_claim(const struct step *steps, uint32_t count)
{
    struct buffer text = {0};
    for (uint32_t first = 0, end = 1; first < count; end++) {
        if (end == count || !follows(&steps[end])) {
            buffer_add_format(&text, "%c[%" PRId64 ",%" PRId64 "]", first == 0 ? '{' : ',',
                              place_of(&steps[first]), place_of(&steps[end - 1]));
            first = end;
        }
    }
    buffer_add_char(&text, '}');
    return buffer_take(&text);
}
