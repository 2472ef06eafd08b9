/* `max_wal_rate`: what attempts write to their server's log, and how long their group must wait. */
#include <sys/param.h>

#include "base/timestamp.h"
#include "sim/world.h"

enum {
    BYTES_OF_ROW = 1024,
    BYTES_OF_OTHERS_MAX = 2000,
};

void wal_write(struct backend *backend)
{
    struct world *world = backend->load->node->world;
    int64_t *place = &world->wal_places[backend_target(backend)];
    if (backend->load->stored->spec->max_wal_rate == 0 || backend->kind == STEP_UNDO) {
        return;
    }
    backend->ending.wal_from = *place += 1 + world_pick(world, BYTES_OF_OTHERS_MAX);
    for (uint32_t i = 0; i < backend->step_count; i++) {
        *place += (int64_t)__builtin_popcount(backend->keys[i]) * BYTES_OF_ROW;
    }
    backend->ending.wal_to = *place;
}

/* Of attempts that overlap, the server cannot say which wrote what, so only the first to end counts
 * here. */
void wal_note_ending(const struct backend *backend)
{
    struct load *load = backend->load;
    struct wal_debt *debt = &load->wal_debts[backend->group_target];
    int64_t bytes = backend->ending.wal_to - backend->ending.wal_from;
    if (bytes == 0) {
        return;
    }
    if (backend->started_at_us > debt->ended_at_us) {
        debt->until_us = MAX(debt->until_us, backend->started_at_us) +
                         bytes * US_PER_SECOND / load->stored->spec->max_wal_rate - 1;
        load->node->world->cases[CASE_WAL_PACED] += debt->until_us > load->node->world->now_us;
    }
    debt->ended_at_us = load->node->world->now_us;
}

void wal_check_start(const struct backend *backend)
{
    REQUIRE(backend->load->stored,
            backend->started_at_us >= backend->load->wal_debts[backend->group_target].until_us,
            "max_wal_rate is exceeded");
}
