#include "runner/own.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "runner/adoption.h"
#include "runner/state.h"

enum {
    /* In one adoption. */
    GROUPS_MAX = 128
};

void own_note_call(struct runner *runner, struct id group, enum method method)
{
    if (runner->home->settings.is_private && own_groups_note_call(&runner->own, group, method) &&
        home_node(runner->home)) {
        adoption_hurry(runner);
    }
}

const char *own_stall(const struct runner *runner, struct id group)
{
    return own_groups_stall(&runner->own, group);
}

bool own_serves(const struct runner *runner, const struct group_row *row)
{
    return runner->home->settings.is_private && row->targets.count == 1 &&
           strcmp(row->targets.names[0], SPEC_DEFAULT_TARGET) == 0;
}

bool own_check_new(const struct runner *runner, const struct spec *spec, struct error *error)
{
    if (!runner->home->settings.is_private) {
        return true;
    }
    const struct known_queue *queue = queue_table_find(&runner->admission.queues, spec->queue);
    struct own_state state = {
        .start_at_us = spec->run_at_us,
        .queue = spec->queue,
        .queue_paused = queue && queue->state.paused,
        .queue_lacks_owner = queue && queue->state.elsewhere && queue->owner == 0,
    };
    CLEANUP(memory_release) char *obstacle = own_groups_obstacle(&state, timestamp_now_us());
    return !obstacle ||
           error_set(error, ERROR_INVALID,
                     "a daemon that ends with the command cannot run this group: %s", obstacle);
}

void own_ask(struct runner *runner, struct pg_request *request, uint32_t urgent_room)
{
    int64_t node = runner->home->node->id;
    CLEANUP(buffer_free) struct buffer ids = {0};
    for (const struct own_group *group = runner->own.all; group; group = group->hh.next) {
        pg_array_add(&ids, pg_id(group->id));
    }
    store_adopt_own(request, node, &ids, urgent_room,
                    MIN(admission_room(&runner->admission), GROUPS_MAX));
    if (own_groups_begin_review(&runner->own, timestamp_monotonic_us())) {
        pg_request_query(request, SQL(own_states, .node = pg_bigint(node), .own = pg_array(&ids)));
    }
}

static void review(struct runner *runner, const PGresult *states)
{
    struct moment now = moment_now();
    for (int i = 0; i < PQntuples(states); i++) {
        struct own_state state = own_state_read(states, i);
        own_groups_review(&runner->own, &state, now.home_us, now.monotonic_us);
    }
    own_groups_end_review(&runner->own);
}

void own_hear(struct runner *runner, const struct pg_reply *reply)
{
    if (runner->own.reviewing) {
        review(runner, pg_result(reply, &sql_own_states));
    }
    if (PQntuples(pg_result(reply, &sql_adopted_groups)) >= GROUPS_MAX) {
        adoption_hurry(runner);
    }
}
