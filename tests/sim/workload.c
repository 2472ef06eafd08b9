/* Random groups that use every feature which the core decides about, in the valid combinations. */
#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "sim/world.h"
#include "support/document.h"

enum {
    ENTRIES_MAX = 4,
    ROWS_MAX = 4,
};

struct draft {
    struct world *world;
    struct buffer text;
    uint32_t entries;
    bool atomic;
    bool in_order;
    bool one_winner;
    bool listed_backwards; /* `after` names later entries, not earlier ones */
    uint32_t after_percent, undo_percent, non_transactional_percent, key_percent, remote_percent;
};

static void maybe_add(struct draft *draft, uint32_t percent, const char *member)
{
    if (world_chance(draft->world, percent)) {
        buffer_add_string(&draft->text, member);
    }
}

static void maybe_add_number(struct draft *draft, uint32_t percent, const char *name, uint32_t most)
{
    if (world_chance(draft->world, percent)) {
        buffer_add_format(&draft->text, ",'%s':%u", name, 1 + world_pick(draft->world, most));
    }
}

static void add_batch(struct draft *draft, uint32_t percent)
{
    if (world_chance(draft->world, 25)) {
        maybe_add(draft, percent, ",'batch':'auto'");
    } else {
        maybe_add_number(draft, percent, "batch", ROWS_MAX);
    }
}

static void add_after(struct draft *draft, uint32_t entry)
{
    const char *separator = "";
    buffer_add_string(&draft->text, ",'after':[");
    for (uint32_t other = 0; other < draft->entries; other++) {
        bool may_precede = draft->listed_backwards ? other > entry : other < entry;
        if (may_precede && world_chance(draft->world, draft->after_percent)) {
            buffer_add_format(&draft->text, "%s'e%u'", separator, other);
            separator = ",";
        }
    }
    buffer_add_char(&draft->text, ']');
}

/* Says whether the entry expands. */
static bool add_rows(struct draft *draft, bool may_batch)
{
    if (world_chance(draft->world, 4) && draft->entries > 1 && !draft->one_winner) {
        buffer_add_string(&draft->text, ",'each':[]");
    } else if (world_chance(draft->world, 35)) {
        buffer_add_format(&draft->text, ",'range':{'from':1,'to':%u,'step':1}",
                          1 + world_pick(draft->world, ROWS_MAX));
        add_batch(draft, may_batch ? 60 : 0);
    } else {
        return false;
    }
    return true;
}

/* Entries in the same place of different groups share keys, some with other parameters. */
static void add_key(struct draft *draft, uint32_t entry, bool expands)
{
    if (expands) {
        buffer_add_format(&draft->text, ",'key':'e%u:{1}'", entry);
    } else {
        buffer_add_format(&draft->text, ",'key':'e%u:1','params':[%u]", entry,
                          world_chance(draft->world, 70) ? 1 : 0);
    }
}

static void add_retry(struct draft *draft)
{
    if (world_chance(draft->world, 50)) {
        buffer_add_format(&draft->text,
                          ",'retry':{'attempts':3,'backoff':'%ums','on':['40','timeout']}",
                          world_chance(draft->world, 50) ? 2 : 200);
    }
}

static void add_entry(struct draft *draft, uint32_t entry)
{
    static const char *const elsewhere[] = {",'target':'other'", ",'target':'tenant_a'",
                                            ",'targets':['other','default']"};
    struct world *world = draft->world;
    bool restricted = draft->atomic || draft->one_winner;
    bool non_transactional = !restricted && world_chance(world, draft->non_transactional_percent);
    buffer_add_format(&draft->text, "%s{'name':'e%u','sql':'SELECT'", entry ? "," : "", entry);
    bool expands = entry > 0 && add_rows(draft, !restricted && !non_transactional);
    if (draft->after_percent > 0) {
        add_after(draft, entry);
    }
    if (draft->atomic) {
        buffer_add_string(&draft->text, draft->remote_percent > 0 ? elsewhere[0] : "");
    } else {
        maybe_add(draft, draft->remote_percent, elsewhere[world_pick(world, COUNT_OF(elsewhere))]);
    }
    if (!restricted && !non_transactional && world_chance(world, draft->key_percent)) {
        add_key(draft, entry, expands);
    } else if (world_chance(world, draft->undo_percent)) {
        buffer_add_string(&draft->text, ",'undo':{'sql':'SELECT'}");
    } else {
        maybe_add(draft, non_transactional ? 0 : 10, ",'read_only':true");
    }
    buffer_add_string(&draft->text, non_transactional ? ",'transactional':false" : "");
    add_retry(draft);
    buffer_add_char(&draft->text, '}');
}

static void add_options(struct draft *draft)
{
    maybe_add(draft, draft->atomic ? 100 : 0, ",'atomic':true");
    maybe_add(draft, draft->in_order ? 100 : 0, ",'in_order':true");
    maybe_add(draft, 20, ",'undo_on':'request'");
    maybe_add(draft, 10, ",'hold_while':'SELECT'");
    maybe_add(draft, 10, ",'rate':20");
    maybe_add(draft, 40, ",'queue':'" LIMITED_QUEUE "'");
    maybe_add_number(draft, 30, "concurrency", 2);
    maybe_add_number(draft, 15, "max_failures", 3);
    maybe_add_number(draft, 20, "priority", 3);
    if (world_chance(draft->world, 15)) {
        buffer_add_format(&draft->text, ",'deadline':'%ums'", 1 + world_pick(draft->world, 100));
    }
}

static char *big_document(struct world *world, uint32_t number)
{
    return memory_format("{'key':'%c','mode':'all_settled','jobs':[{'sql':'SELECT','batch':%u,"
                         "'range':{'from':1,'to':%d,'step':1}}]}",
                         'A' + number, world_chance(world, 25) ? 1 : 2 + world_pick(world, 15),
                         JOBS_MAX);
}

static char *contest_document(struct world *world, uint32_t number)
{
    return memory_format("{'key':'%c','mode':'all_settled','queue':'%s','priority':%d,"
                         "'jobs':[{'sql':'SELECT','range':{'from':1,'to':%u,'step':1}}]}",
                         'A' + number, world_chance(world, 60) ? LIMITED_QUEUE : "default",
                         world_chance(world, 15), 1 + world_pick(world, 12));
}

static char *joining_document(struct world *world, uint32_t number)
{
    struct draft draft = {.world = world};
    buffer_add_format(&draft.text, "{'key':'%c','jobs':[{'sql':'%s','batch':%u", 'A' + number,
                      world_chance(world, 85) ? "SELECT" : "VALUES", 1 + world_pick(world, 4));
    add_retry(&draft);
    buffer_add_string(&draft.text, "}]");
    maybe_add(&draft, 20, ",'deadline':'20ms'");
    buffer_add_char(&draft.text, '}');
    return buffer_take(&draft.text);
}

static char *small_document(struct world *world, uint32_t number)
{
    static const enum mode modes[] = {MODE_ALL,         MODE_ALL,  MODE_ALL,
                                      MODE_ALL_SETTLED, MODE_RACE, MODE_ANY};
    enum mode mode = modes[world_pick(world, COUNT_OF(modes))];
    bool cancels = world_chance(world, 70);
    struct draft draft = {.world = world, .entries = 1 + world_pick(world, ENTRIES_MAX)};
    draft.one_winner = cancels && (mode == MODE_RACE || mode == MODE_ANY);
    draft.atomic = mode == MODE_ALL && world_chance(world, 20);
    draft.in_order =
        !draft.atomic && (mode == MODE_ALL || mode == MODE_ALL_SETTLED) && world_chance(world, 30);
    draft.listed_backwards = !draft.atomic && !draft.in_order && world_chance(world, 30);
    draft.after_percent = draft.one_winner ? 0 : 50 * world_pick(world, 2);
    draft.undo_percent = 45 * world_pick(world, 3);
    draft.non_transactional_percent = world_chance(world, 30) ? 50 : 0;
    draft.key_percent = world_chance(world, 30) ? 70 : 0;
    draft.remote_percent = 50 * world_pick(world, 2);

    buffer_add_format(&draft.text, "{'key':'%c','mode':'%s','on_verdict':'%s'", 'A' + number,
                      mode_name(mode), cancels ? "cancel" : "continue");
    add_options(&draft);
    buffer_add_string(&draft.text, ",'jobs':[");
    for (uint32_t entry = 0; entry < draft.entries; entry++) {
        add_entry(&draft, entry);
    }
    buffer_add_string(&draft.text, "]}");
    return buffer_take(&draft.text);
}

static void add_table(struct draft *draft, struct stored *stored)
{
    stored->hopeless = world_chance(draft->world, 3);
    buffer_add_string(&draft->text, ",'table':{'name':'t'");
    maybe_add_number(draft, stored->hopeless ? 100 : 50, "chunk", stored->hopeless ? 1 : 6);
    buffer_add_char(&draft->text, '}');
    maybe_add(draft, 15, ",'expect_rows':{'min':1,'max':4}");
}

/* Says whether its jobs are transactions. */
static bool add_query(struct draft *draft, struct stored *stored)
{
    struct world *world = draft->world;
    stored->wide_rows = world_chance(world, 25) ? 2 + world_pick(world, 4) : 0;
    buffer_add_string(&draft->text,
                      world_chance(world, 70)
                          ? ",'query':'SELECT'"
                          : ",'range':{'from':'2025-01-01','to':'2025-02-01','step':'1d'}");
    if (world_chance(world, 15)) {
        buffer_add_string(&draft->text, ",'transactional':false");
        return false;
    }
    add_batch(draft, 50);
    maybe_add(draft, 20, ",'expect_rows':1");
    return true;
}

static char *growing_document(struct stored *stored, uint32_t number)
{
    static const char *const targets[] = {"", "", ",'target':'other'",
                                          ",'targets':['other','default']",
                                          ",'targets':['default','tenant_a','other']"};
    struct world *world = stored->world;
    struct draft draft = {.world = world, .in_order = world_chance(world, 20)};
    bool transactional = true;
    uint32_t kind = world_pick(world, 4);
    buffer_add_format(&draft.text, "{'key':'%c','jobs':[{'sql':'%s'%s", 'A' + number,
                      kind < 2 ? "DELETE WHERE {chunk}" : "DELETE",
                      targets[world_pick(world, COUNT_OF(targets))]);
    if (kind < 2) {
        add_table(&draft, stored);
    } else if (kind == 2) {
        transactional = add_query(&draft, stored);
    } else {
        buffer_add_format(&draft.text, ",'repeat':{'max_passes':%u}", 2 + world_pick(world, 20));
        maybe_add(&draft, 10, ",'expect_rows':{'max':3}");
    }
    maybe_add(&draft, 35,
              kind < 2 ? ",'undo':{'sql':'SELECT WHERE {chunk}'}" : ",'undo':{'sql':'SELECT'}");
    add_retry(&draft);
    buffer_add_format(&draft.text, "}],'mode':'%s','on_verdict':'%s'",
                      mode_name(world_chance(world, 50) ? MODE_ALL : MODE_ALL_SETTLED),
                      world_chance(world, 70) ? "cancel" : "continue");
    maybe_add(&draft, transactional ? 25 : 0, ",'max_wal_rate':'100kB'");
    add_options(&draft);
    buffer_add_char(&draft.text, '}');
    return buffer_take(&draft.text);
}

static char *random_group(struct stored *stored, uint32_t number)
{
    struct world *world = stored->world;
    bool big = number == 1 && world_chance(world, 3);
    stored->misordered = world_chance(world, 15);
    if (world->joins) {
        return joining_document(world, number);
    }
    stored->big = world_chance(world, 30);
    if (!world->contest && !big && world_chance(world, 25)) {
        return growing_document(stored, number);
    }
    return (world->contest ? contest_document : big ? big_document : small_document)(world, number);
}

void workload_fill(struct stored *stored, uint32_t number)
{
    struct world *world = stored->world;
    bool is_random = world->backlog_until_us == 0;
    CLEANUP(memory_release)
    char *document = (is_random ? random_group : backlog_group)(stored, number);
    CLEANUP(buffer_free) struct buffer targets = {0};
    struct spec *spec = stored->spec = document_accept(document);
    stored->document = arena_string(&world->arena, document);
    stored->revision = 1;
    if (spec->growth) {
        stored->grown_jobs = arena_array(&world->arena, JOBS_MAX, sizeof *stored->grown_jobs);
        rows_fill(stored);
    }
    uint32_t tenant =
        is_random && (!world->joins || world_chance(world, 25)) ? world_pick(world, TENANTS) : 0;
    spec->tenant = tenant > 0 ? turns_tenant_name(tenant) : spec->tenant;
    stored->ticket = ticket_of(spec, &targets);
    stored->ticket.targets = arena_string(&world->arena, stored->ticket.targets);
    TRACE(world, "client submits %s as tenant \"%s\"", document, stored->ticket.tenant);
    for (uint32_t job = 0; is_random && job < spec->job_count; job++) {
        stored->jobs[job].behaviours[STEP_DO] = workload_behaviour(stored);
        stored->jobs[job].behaviours[STEP_UNDO] = workload_behaviour(stored);
    }
}

enum behaviour workload_behaviour(const struct stored *stored)
{
    static const enum behaviour unsound[] = {
        BEHAVIOUR_FLAKY,  BEHAVIOUR_FLAKY,      BEHAVIOUR_FLAKY,
        BEHAVIOUR_BROKEN, BEHAVIOUR_BROKEN,     BEHAVIOUR_NO_RESULT,
        BEHAVIOUR_SLOW,   BEHAVIOUR_BAD_COMMIT, BEHAVIOUR_KILLS_BACKEND};
    struct world *world = stored->world;
    if (stored->hopeless) {
        return BEHAVIOUR_BROKEN;
    }
    /* A group that grows has many jobs, and is to finish well often. */
    if (stored->spec->growth && world_chance(world, 75)) {
        bool may_split = growth_is(stored->spec, EXPANSION_TABLE) && world_chance(world, 20);
        return may_split ? BEHAVIOUR_SLOW : BEHAVIOUR_SOUND;
    }
    if (world_pick(world, 300) == 0) {
        return BEHAVIOUR_CRASHES_SERVER;
    }
    return world_chance(world, 72) ? BEHAVIOUR_SOUND
                                   : unsound[world_pick(world, COUNT_OF(unsound))];
}
