/* Job keys in the model PostgreSQL: a unique index that all groups on a target share. */
#include <string.h>

#include "sim/world.h"

static const char *params_of(const struct stored *stored, uint32_t job)
{
    const struct param *params;
    spec_params(stored->spec, job, STEP_DO, &stored->world->arena, &params);
    return params[0].text;
}

/* NULL if the job has none. A new one may have been applied by a group from before the schedule. */
static struct job_key *key_of(const struct backend *backend, uint32_t job)
{
    const struct stored *stored = backend->load->stored;
    struct world *world = stored->world;
    const char *name = spec_job_key(stored->spec, job, &world->arena);
    uint32_t target = database_target(stored, backend->group_target);
    struct job_key *key = name ? world->keys : NULL;
    while (key && (key->target != target || strcmp(key->name, name) != 0)) {
        key = key->next;
    }
    if (name && !key) {
        key = arena_array(&world->arena, 1, sizeof *key);
        *key = (struct job_key){.target = target, .name = name, .next = world->keys};
        key->params = world_chance(world, 20) ? "1" : NULL;
        world->keys = key;
    }
    return key;
}

bool keys_claim(const struct backend *backend)
{
    for (uint32_t i = 0; i < backend->step_count; i++) {
        const struct job_key *key = key_of(backend, backend->steps[i].job);
        if (key && key->claimant && key->claimant->stage != BACKEND_OVER) {
            return false;
        }
    }
    for (uint32_t i = 0; i < backend->step_count; i++) {
        struct job_key *key = key_of(backend, backend->steps[i].job);
        if (key && !key->params) {
            key->claimant = backend;
        }
    }
    return true;
}

bool keys_conflict(const struct backend *backend, uint32_t job)
{
    const struct job_key *key = key_of(backend, job);
    return key && key->params && strcmp(key->params, params_of(backend->load->stored, job)) != 0;
}

bool keys_apply(const struct backend *backend, uint32_t job)
{
    struct job_key *key = key_of(backend, job);
    if (key && !key->params) {
        key->params = params_of(backend->load->stored, job);
        return true;
    }
    return !key;
}
