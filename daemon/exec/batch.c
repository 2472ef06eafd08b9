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

/* The first step of the lowest generation that is at least `least`, or NO_STEP. */
static uint32_t find_generation(const struct step *steps, uint32_t first, uint32_t end,
                                uint32_t least)
{
    uint32_t found = NO_STEP;
    for (uint32_t i = first; i < end; i++) {
        if (steps[i].generation >= least &&
            (found == NO_STEP || steps[i].generation < steps[found].generation)) {
            found = i;
        }
    }
    return found;
}

bool batch_next_claim(const struct step *steps, uint32_t first, uint32_t end, struct claim *claim)
{
    uint32_t least = claim->steps.data ? steps[claim->first].generation + 1 : 0;
    buffer_free(&claim->steps);
    claim->first = find_generation(steps, first, end, least);
    if (claim->first == NO_STEP) {
        return false;
    }
    for (uint32_t from = claim->first, to = from + 1; from < end; to++) {
        if (to < end && follows(&steps[to])) {
            continue;
        }
        if (steps[from].generation == steps[claim->first].generation) {
            buffer_add_format(&claim->steps, "%c[%" PRId64 ",%" PRId64 "]",
                              from == claim->first ? '{' : ',', place_of(&steps[from]),
                              place_of(&steps[to - 1]));
            claim->last = to - 1;
        }
        from = to;
    }
    buffer_add_char(&claim->steps, '}');
    return true;
}
