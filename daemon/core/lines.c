#include "core/lines.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/buffer.h"
#include "base/invariant.h"
#include "base/memory.h"
#include "core/room.h"

static struct line *line_of(struct lines *lines, const struct ticket *ticket)
{
    CLEANUP(buffer_free) struct buffer key = {0};
    size_t targets_at = strlen(ticket->queue) + 1;
    buffer_add(&key, ticket->queue, targets_at);
    buffer_add(&key, ticket->targets, strlen(ticket->targets) + 1);
    buffer_add_char(&key, (char)ticket->deferred);
    struct line *line;
    HASH_FIND(hh, lines->all, key.data, key.length, line);
    if (!line) {
        line = memory_zeroed(1, sizeof *line + key.length);
        *line = (struct line){lines, line->key, line->key + targets_at, ticket->deferred};
        memcpy(line->key, key.data, key.length);
        HASH_ADD_KEYPTR(hh, lines->all, line->key, key.length, line);
    }
    return line;
}

struct rank *lines_rank(struct lines *lines, const struct ticket *ticket, struct queue_state state)
{
    struct line *line = line_of(lines, ticket);
    line->state = state;
    struct rank *lower = line->ranks;
    while (lower && lower->priority > ticket->priority) {
        lower = lower->next;
    }
    if (lower && lower->priority == ticket->priority) {
        return lower;
    }
    struct rank *rank = memory_zeroed(1, sizeof *rank);
    *rank = (struct rank){line, ticket->priority};
    DL_PREPEND_ELEM(line->ranks, lower, rank);
    return rank;
}

void rank_release(struct rank *rank)
{
    struct line *line = rank->line;
    if (rank->parties || rank->stored) {
        return;
    }
    DL_DELETE(line->ranks, rank);
    free(rank->cursor);
    free(rank);
    if (!line->ranks) {
        HASH_DELETE(hh, line->lines->all, line);
        free(line);
    }
}

struct party *rank_party(const struct rank *rank, const char *tenant)
{
    struct party *party;
    HASH_FIND_STR(rank->parties, tenant, party);
    return party;
}

void rank_set_stored(struct rank *rank, bool stored)
{
    struct lines *lines = rank->line->lines;
    if (stored && !rank->stored) {
        DL_APPEND2(lines->stored, rank, prev_stored, next_stored);
    } else if (rank->stored && !stored) {
        DL_DELETE2(lines->stored, rank, prev_stored, next_stored);
        rank->unseen = rank->hungry = rank->crowded = false;
        for (struct party *party = rank->parties; party; party = party->hh.next) {
            party->stored = false;
        }
    }
    rank->stored = stored;
}

/* Returns how the count's being above zero has changed. */
static uint32_t add(uint32_t *count, int change)
{
    INVARIANT(change > 0 || *count > 0);
    uint32_t before = *count > 0;
    *count += (uint32_t)change;
    return (uint32_t)(*count > 0) - before;
}

static void count(const struct admitted *group, int change)
{
    struct party *party = group->party;
    struct rank *rank = party->rank;
    struct line *line = rank->line;
    enum standing standing = group->standing;
    bool leads = standing == STANDING_ARRIVING || standing == STANDING_IN_LINE;
    add(&line->lines->standing[standing], change);
    if (leads) {
        rank->leading_parties += add(&party->leading, change);
    }
    if (leads || standing == STANDING_AT_TENANT_LIMIT) {
        rank->waiting_parties += add(&party->waiting, change);
        add(&rank->waiting, change);
        line->lines->waiting_lines += add(&line->waiting, change);
    }
    /* Groups that were deferred are mostly stuck again, and would all be loaded over and over. */
    if (standing == STANDING_ASIDE || (standing == STANDING_STUCK && line->deferred)) {
        add(&rank->aside, change);
    }
}

void lines_join(struct rank *rank, const char *tenant, struct admitted *group)
{
    struct party *party = rank_party(rank, tenant);
    if (!party) {
        size_t length = strlen(tenant);
        party = memory_zeroed(1, sizeof *party + length + 1);
        party->rank = rank;
        memcpy(party->tenant, tenant, length + 1);
        HASH_ADD_KEYPTR(hh, rank->parties, party->tenant, length, party);
    }
    *group = (struct admitted){party, STANDING_ARRIVING};
    party->groups++;
    rank->line->lines->groups++;
    count(group, 1);
}

void lines_stand(struct admitted *group, enum standing standing)
{
    INVARIANT(standing != STANDING_ARRIVING && group->standing != STANDING_LEAVING);
    count(group, -1);
    group->standing = standing;
    count(group, 1);
    struct party *party = group->party;
    party->rank->hungry |= party->stored && room_runs_low(party);
}

void lines_leave(struct admitted *group)
{
    struct party *party = group->party;
    struct rank *rank = party->rank;
    struct lines *lines = rank->line->lines;
    if (group->standing != STANDING_LEAVING) {
        lines_stand(group, STANDING_LEAVING);
    }
    count(group, -1);
    group->party = NULL;
    lines->groups--;
    if (--party->groups == 0) {
        if (party->stored && party->stored_in == lines->adoptions) {
            rank->unseen = true;
            rank->unseen_in = lines->adoptions;
        }
        HASH_DELETE(hh, rank->parties, party);
        free(party);
        rank_release(rank);
    }
}
