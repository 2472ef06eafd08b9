#include "cli/render/revision_text.h"

#include <inttypes.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"

enum {
    STRETCHES_NAMED_MAX = 8
};

static const char *indexes_text(struct arena *arena, struct json stretches)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    struct json_cursor items = json_open(stretches);
    struct json stretch, first, last;
    for (int count = 0; json_next_item(&items, &stretch); count++) {
        struct json_cursor bounds = json_open(stretch);
        buffer_add_string(&text, count > 0 ? ", " : "");
        if (count == STRETCHES_NAMED_MAX || !json_next_item(&bounds, &first) ||
            !json_next_item(&bounds, &last)) {
            buffer_add_string(&text, "...");
            break;
        }
        buffer_add_string(&text, json_text(arena, first));
        if (json_integer_or(first, 0) != json_integer_or(last, 0)) {
            buffer_add_format(&text, "-%s", json_text(arena, last));
        }
    }
    return arena_string(arena, buffer_text(&text));
}

void revisions_print_commits(struct arena *arena, struct json shown)
{
    struct json_cursor items = json_get_items(shown, "committed");
    for (struct json item; json_next_item(&items, &item);) {
        print_line(COLOUR_NONE, "Committed under revision %" PRId64 ": %s (%s).",
                   json_get_integer(item, "revision"),
                   counted(arena, json_get_integer(item, "jobs"), "job"),
                   indexes_text(arena, json_member(item, "indexes")));
    }
}
