#include "core/admission.h"

#include <sys/param.h>
#include <utlist.h>

#include "base/invariant.h"
#include "core/room.h"

enum {
    /* Beyond max_groups, so that a full node can still stop a group. */
    URGENT_ROOM = 128,
    /* With less room than this, those in the home come first. */
    SCARCE_ROOM = 128,
    BYTES_PER_MB = 1024 * 1024,
};

void admission_set_limits(struct admission *admission, uint32_t max_groups, uint64_t max_groups_mb)
{
    admission->lines.max_groups = max_groups;
    admission->max_groups_mb = max_groups_mb;
}

static bool line_has_groups(const struct line *line)
{
    const struct rank *rank = line->ranks;
    while (rank && !rank->parties) {
        rank = rank->next;
    }
    return rank != NULL;
}

void admission_set_queues(struct admission *admission, struct queue_table queues, struct core *core,
                          int64_t now_us)
{
    for (struct line *line = admission->lines.all; line; line = line->hh.next) {
        if (line_has_groups(line)) {
            queue_table_meet(&queues, line->queue);
        }
    }
    for (struct line *line = admission->lines.all; line; line = line->hh.next) {
        line->state = queue_table_state(&queues, line->queue);
    }
    queue_table_enforce(&queues, &admission->queues, core, now_us);
    queue_table_clear(&admission->queues);
    admission->queues = queues;
}

static int32_t priority_of(const struct admitted *group)
{
    return group->party->rank->priority;
}

static int compare_priorities(const struct admitted *left, const struct admitted *right)
{
    return (priority_of(left) < priority_of(right)) - (priority_of(left) > priority_of(right));
}

void admission_close(struct admission *admission)
{
    admission->closed = true;
    /* Peers begin to adopt while the rest is still being handed back. */
    DL_SORT(admission->groups, compare_priorities);
}

void admission_clear(struct admission *admission)
{
    for (struct rank *rank; (rank = admission->lines.stored);) {
        rank_set_stored(rank, false);
        rank_release(rank);
    }
    INVARIANT(!admission->lines.all && admission->unread == 0 && admission->urgent == 0 &&
              admission->bytes == 0);
    queue_table_clear(&admission->queues);
    arena_free(&admission->arena);
    *admission = (struct admission){0};
}

static bool memory_is_full(const struct admission *admission)
{
    return admission->bytes / BYTES_PER_MB >= admission->max_groups_mb;
}

uint32_t admission_room(const struct admission *admission)
{
    const struct lines *lines = &admission->lines;
    int64_t to_run = (int64_t)lines->max_groups - lines->standing[STANDING_ARRIVING] -
                     lines->standing[STANDING_BUSY];
    int64_t to_keep = (int64_t)lines->max_groups + room_spare(lines) +
                      MIN(admission->urgent, URGENT_ROOM) - lines->groups;
    return admission->closed ? 0 : (uint32_t)MAX(0, MIN(to_run, to_keep));
}

uint32_t admission_urgent_room(const struct admission *admission)
{
    int64_t room = MAX((int64_t)admission->lines.max_groups - admission->lines.groups,
                       (int64_t)URGENT_ROOM - admission->urgent);
    return admission->closed ? 0 : (uint32_t)MAX(0, room);
}

struct rank *admission_rank(struct admission *admission, const struct ticket *ticket)
{
    return lines_rank(&admission->lines, ticket,
                      queue_table_state(&admission->queues, ticket->queue));
}

struct ticket ticket_of(const struct spec *spec, struct buffer *targets)
{
    for (uint32_t i = 0; i < spec->target_count; i++) {
        buffer_add_string(targets, i > 0 ? "," : "");
        buffer_add_string(targets, spec->targets[i]);
    }
    return (struct ticket){spec->queue, buffer_text(targets), false, spec->priority,
                           spec->tenant ? spec->tenant : ""};
}

static bool could_start(const struct admission *admission, const struct new_group *group)
{
    struct queue_state state = queue_table_state(&admission->queues, group->ticket.queue);
    return group->due && group->served && !state.paused && !state.elsewhere;
}

static bool is_owed(const struct rank *rank)
{
    return rank->unseen || rank->hungry || rank->crowded;
}

static bool takes_room_of_others(const struct admission *admission)
{
    uint32_t room = admission_room(admission);
    for (const struct rank *rank = admission->lines.stored; rank && room <= SCARCE_ROOM;
         rank = rank->next_stored) {
        if (room_is_wanted(rank)) {
            return true;
        }
    }
    return room <=
           (admission->offer_is_out && admission->offer.rank_count > 0 ? admission->offer.room : 0);
}

/* Whether a new group of the party, which may be NULL, would pass one that is in the home. Other
 * tenants' groups do not count while those have their share. */
static bool would_pass(const struct admission *admission, const struct rank *rank,
                       const struct party *party)
{
    if ((party && party->stored) || rank->crowded || (is_owed(rank) && !room_is_wanted(rank))) {
        return true;
    }
    /* Only in a limited queue does the order show, so there even a chance of it is too much. */
    if (!queue_is_limited(rank->line->state)) {
        return false;
    }
    for (const struct admitted *older = admission->arrivals; older; older = older->next) {
        if (older->party == party) {
            return true;
        }
    }
    for (const struct rank *higher = rank->line->ranks; higher != rank; higher = higher->next) {
        if (is_owed(higher)) {
            return true;
        }
    }
    return rank->unseen;
}

bool admission_reserve(struct admission *admission, const struct new_group *group,
                       struct admitted *room)
{
    if (!could_start(admission, group) || (group->big && memory_is_full(admission)) ||
        takes_room_of_others(admission)) {
        return false;
    }
    struct rank *rank = admission_rank(admission, &group->ticket);
    const struct party *party = rank_party(rank, group->ticket.tenant);
    bool joins = !party || party->waiting == 0;
    struct room left = room_of(rank, joins);
    bool owns = (joins ? room_places_left(rank, left) : left.places) > 0 &&
                room_left(&admission->lines, party, left.of_party) > 0 &&
                !would_pass(admission, rank, party);
    if (owns) {
        lines_join(rank, group->ticket.tenant, room);
    }
    rank_release(rank);
    return owns;
}

bool admission_needs_peer(const struct admission *admission, const struct new_group *group)
{
    return group->due && (admission->closed || !group->served ||
                          queue_table_state(&admission->queues, group->ticket.queue).elsewhere);
}

void admission_note_stored(const struct admission *admission, struct rank *rank, const char *tenant)
{
    struct party *party = tenant ? rank_party(rank, tenant) : NULL;
    rank_set_stored(rank, true);
    rank->stored_in = admission->lines.adoptions;
    if (party) {
        party->stored = true;
        party->stored_in = admission->lines.adoptions;
        rank->hungry |= room_runs_low(party);
    } else {
        rank->unseen = true;
        rank->unseen_in = admission->lines.adoptions;
    }
}

void admission_trim(const struct admission *admission, struct line *line)
{
    uint32_t stored = 0;
    for (struct rank *rank = line->ranks, *next; rank && !admission->offer_is_out; rank = next) {
        next = rank->next;
        if (rank->stored && ++stored > RANKS_MAX) {
            rank_set_stored(rank, false);
            rank_release(rank);
        }
    }
}

void admission_leave_out(struct admission *admission, const struct new_group *group)
{
    if (could_start(admission, group)) {
        struct rank *rank = admission_rank(admission, &group->ticket);
        admission_note_stored(admission, rank, group->ticket.tenant);
        admission_trim(admission, rank->line);
    }
}

void admission_add_new(struct admission *admission, struct admitted *group,
                       const struct ticket *ticket)
{
    lines_join(admission_rank(admission, ticket), ticket->tenant, group);
}

void admission_add_adopted(struct admission *admission, struct admitted *group,
                           const struct ticket *ticket, bool urgent)
{
    admission_add_new(admission, group, ticket);
    group->adoption = admission->lines.adoptions;
    group->deferrals = ticket->deferrals;
    group->urgent = urgent;
    admission->urgent += urgent;
    admission->unread++;
    DL_APPEND(admission->arrivals, group);
}

bool admission_may_load_big(const struct admission *admission, const struct controls *controls,
                            int64_t home_us)
{
    return !memory_is_full(admission) || admission_is_urgent(controls, home_us);
}

void admission_note_slow(struct admitted *group)
{
    group->slow = true;
}

void admission_note_read(struct admission *admission, struct admitted *group)
{
    INVARIANT(group->adoption != 0 && !group->read && admission->unread > 0);
    group->read = true;
    admission->unread--;
}

struct admitted *admission_next_arrival(const struct admission *admission)
{
    const struct admitted *slow = NULL; /* an adoption's first has its highest priority */
    for (struct admitted *group = admission->arrivals; group; group = group->next) {
        slow = slow && slow->adoption == group->adoption ? slow : NULL;
        if (group->read && (!slow || group->urgent || priority_of(group) >= priority_of(slow))) {
            return group;
        }
        if (!group->read && !group->slow) {
            return NULL;
        }
        slow = slow || group->read ? slow : group;
    }
    return NULL;
}

static void end_arrival(struct admission *admission, struct admitted *group)
{
    if (group->adoption != 0) {
        admission->unread -= !group->read;
        DL_DELETE(admission->arrivals, group);
    }
}

void admission_loaded(struct admission *admission, struct admitted *group, size_t bytes,
                      struct core *core, int64_t now_us)
{
    INVARIANT(group->standing == STANDING_ARRIVING);
    struct line *line = group->party->rank->line;
    const struct known_queue *met = queue_table_meet(&admission->queues, line->queue);
    if (met) {
        queue_table_enforce_one(met, core, now_us);
    }
    end_arrival(admission, group);
    DL_APPEND(admission->groups, group);
    lines_stand(group, STANDING_BUSY);
    group->bytes = bytes;
    admission->bytes += bytes;
}

void admission_resize(struct admission *admission, struct admitted *group, size_t bytes)
{
    admission->bytes += bytes - group->bytes;
    group->bytes = bytes;
}

void admission_remove(struct admission *admission, struct admitted *group)
{
    INVARIANT(group->party && admission->bytes >= group->bytes);
    if (group->standing == STANDING_ARRIVING) {
        end_arrival(admission, group);
    } else {
        DL_DELETE(admission->groups, group);
    }
    admission->urgent -= group->urgent;
    admission->bytes -= group->bytes;
    lines_leave(group);
}

bool admission_is_urgent(const struct controls *controls, int64_t home_us)
{
    return controls->abort != REASON_NONE ||
           (controls->deadline_at_us != 0 && controls->deadline_at_us <= home_us);
}
