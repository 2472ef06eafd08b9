#include <assert.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "model/entry.h"
#include "model/validate.h"

#define JOB_MASK ((UINT32_C(1) << 20) - 1)
static_assert(SPEC_JOBS_MAX < JOB_MASK, "a slot holds a job's index plus one");

/* The keys seen so far. A million of them must not cost more than the message did, so a slot holds
 * no text: only a job, and above it twelve bits of the hash. A likely match is expanded again. */
struct key_set {
    uint32_t *slots;
    uint32_t size;
};

static bool expand_key(const struct entry *entry, uint32_t row, struct buffer *key,
                       struct error *error)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    buffer_set_length(key, 0);
    return entry_key(entry, entry_params(entry, row, &scratch), entry_width(entry), key, error);
}

bool entry_validate_keys(const struct entry *entry, struct error *error)
{
    CLEANUP(buffer_free) struct buffer key = {0};
    for (uint32_t row = 0; entry->key != NULL && !entry_grows(entry) && row < entry->row_count;
         row++) {
        if (!expand_key(entry, row, &key, error)) {
            return error_prefix(error, "key: for %s[%u], ", entry_expansion_name(entry), row);
        }
    }
    return true;
}

static bool job_has_key(const struct spec *spec, uint32_t job, uint32_t target, const char *key)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    return spec_target_of(spec, job) == target &&
           strcmp(spec_job_key(spec, job, &scratch), key) == 0;
}

static bool add_key(struct key_set *set, const struct spec *spec, uint32_t job,
                    const struct buffer *key, struct error *error)
{
    uint32_t target = spec_target_of(spec, job);
    uint32_t hash = hash_bytes(key->data, key->length) + target * UINT32_C(0x9e3779b1);
    uint32_t tag = hash & ~JOB_MASK;
    uint32_t at = hash % set->size;
    for (; set->slots[at] != 0; at = (at + 1) % set->size) {
        uint32_t other = (set->slots[at] & JOB_MASK) - 1;
        if ((set->slots[at] & ~JOB_MASK) == tag && job_has_key(spec, other, target, key->data)) {
            return error_set(error, ERROR_INVALID,
                             "jobs[%td].key: job %u and job %u both have the key \"%s\" on target "
                             "\"%s\"; remove one, or put more of the parameters in the key",
                             spec_entry_of(spec, job) - spec->entries, other, job, key->data,
                             spec->targets[target]);
        }
    }
    set->slots[at] = tag | (job + 1);
    return true;
}

static bool add_entry_keys(struct key_set *set, const struct spec *spec, const struct entry *entry,
                           struct error *error)
{
    CLEANUP(buffer_free) struct buffer key = {0};
    for (uint32_t row = 0; row < entry->row_count; row++) {
        if (!expand_key(entry, row, &key, error)) {
            return false;
        }
        for (uint32_t i = 0; i < entry->target_count; i++) {
            if (!add_key(set, spec, entry->first_job + i * entry->row_count + row, &key, error)) {
                return false;
            }
        }
    }
    return true;
}

bool spec_validate_distinct_keys(const struct spec *spec, struct error *error)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        count += spec->entries[i].key == NULL ? 0 : spec->entries[i].job_count;
    }
    if (count < 2 || spec->growth) {
        return true;
    }
    uint32_t size = count + count / 4 + 1;
    CLEANUP(memory_release) uint32_t *slots = memory_zeroed(size, sizeof *slots);
    struct key_set set = {slots, size};
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        if (spec->entries[i].key != NULL && !add_entry_keys(&set, spec, &spec->entries[i], error)) {
            return false;
        }
    }
    return true;
}
