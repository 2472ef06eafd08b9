/* Rows of settle.journal_batch, each of which stands for many steps. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "exec/journal.h"

static bool is_same_result(const struct detail *left, const struct detail *right)
{
    return left->row_count == right->row_count && left->replayed == right->replayed &&
           left->truncated == right->truncated && strcmp(left->command, right->command) == 0 &&
           text_equal(left->rows, right->rows) && text_equal(left->columns, right->columns) &&
           text_equal(left->notices, right->notices);
}

static int64_t place_of(const struct step *step)
{
    return (int64_t)step->generation << 32 | step->job;
}

static bool follows(const struct step *step)
{
    return place_of(step) == place_of(step - 1) + 1;
}

bool journal_batch_is_uniform(const struct step *steps, struct detail *const *details,
                              uint32_t count)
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

bool journal_batch_next(const struct step *steps, uint32_t first, uint32_t end,
                        struct batch_row *row)
{
    uint32_t least = row->steps.data ? steps[row->first].generation + 1 : 0;
    buffer_free(&row->steps);
    row->first = find_generation(steps, first, end, least);
    if (row->first == NO_STEP) {
        return false;
    }
    for (uint32_t from = row->first, to = from + 1; from < end; to++) {
        if (to < end && follows(&steps[to])) {
            continue;
        }
        if (steps[from].generation == steps[row->first].generation) {
            buffer_add_format(&row->steps, "%c[%" PRId64 ",%" PRId64 "]",
                              from == row->first ? '{' : ',', place_of(&steps[from]),
                              place_of(&steps[to - 1]));
            row->last = to - 1;
        }
        from = to;
    }
    buffer_add_char(&row->steps, '}');
    return true;
}
