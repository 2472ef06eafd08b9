/* The audit walks the home's groups and every journal side by side, in the order of group ids. It
 * compares only totals, and has a group compared job by job if they differ. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "calls/reconcile/reconciliation.h"
#include "store/journal.h"
#include "store/routes.h"

enum {
    PAGE_GROUPS = 1000,
    PAGE_JOBS = 200000,
    JOURNAL_GROUPS = 2 * PAGE_GROUPS,
};

struct group_totals {
    struct expectation expected;
    struct tally found;
};

/* Rows in one journal of a group that the home does not have. */
struct orphan_rows {
    const struct target *target;
    struct id group;
    bool checked;   /* it is known whether they are `inherited` */
    bool inherited; /* they came with a copy of another target */
};

struct question {
    struct audit *audit;
    const struct target *target; /* NULL: the home */
};

struct audit {
    struct reconciliation *reconciliation;
    struct id first, last; /* of the page, inclusive */
    struct arena arena;    /* the page's */
    struct group_totals *totals;
    size_t entry_count;
    struct orphan_rows *orphans;
    size_t orphan_count;
    size_t orphan_capacity;
    size_t next_entry;
    size_t next_orphan;
    uint32_t unanswered;
};

static void read_page(struct audit *audit);
static void go_on(struct audit *audit);

static int by_id(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct id));
}

/* False past the last id there can be. */
static bool id_increment(struct id *id)
{
    for (size_t i = sizeof id->bytes; i-- > 0;) {
        if (++id->bytes[i] != 0) {
            return true;
        }
    }
    return false;
}

static void end_audit(struct audit *audit)
{
    reconciliation_end(audit->reconciliation);
    arena_free(&audit->arena);
    free(audit->orphans);
    free(audit);
}

static const struct target *target_of(struct audit *audit, const char *name)
{
    return target_named(audit->reconciliation->runner, name);
}

static bool totals_differ(struct audit *audit, const struct group_totals *entry)
{
    const struct tally *expected = &entry->expected.tally;
    size_t reachable = 0;
    if (entry->expected.pruning) {
        return false;
    }
    for (size_t i = 0; i < entry->expected.targets.count; i++) {
        const char *name = entry->expected.targets.names[i];
        reachable += reconciliation_may_ask(audit->reconciliation, target_of(audit, name));
    }
    if (reachable == 0) {
        return false;
    }
    if (!entry->expected.settled) {
        return entry->found.commits < expected->commits || entry->found.undos < expected->undos;
    }
    return memcmp(&entry->found, expected, sizeof *expected) != 0;
}

static void on_compared(void *audit, bool found)
{
    (void)found;
    go_on(audit);
}

static void on_orphan_reread(void *context, const struct pg_reply *reply)
{
    struct audit *audit = context;
    const struct orphan_rows *orphan = &audit->orphans[audit->next_orphan++];
    if (reconciliation_accept(audit->reconciliation, orphan->target, reply) &&
        PQntuples(pg_result(reply, &sql_journal_tallies)) > 0) {
        struct journal_tally rows = journal_tally_read(pg_result(reply, &sql_journal_tallies), 0);
        const char *slash = strrchr(rows.correlation_id, '/');
        const char *id = slash ? arena_bytes(&audit->arena, rows.correlation_id,
                                             (size_t)(slash - rows.correlation_id))
                               : rows.correlation_id;
        reconciliation_add_discrepancy(
            audit->reconciliation,
            &(struct discrepancy){"orphan_journal_rows", NULL, id,
                                  orphan->target ? orphan->target->name : SPEC_DEFAULT_TARGET,
                                  NO_JOB, rows.rows,
                                  "the journal has commits of a group that the home does not know: "
                                  "the home may have been restored"});
    }
    go_on(audit);
}

/* The group may have been accepted since the page was read, or pruned since the journal was. Rows
 * that are there both before and after the home is found without it are neither. */
static void on_orphan_sought(void *context, const struct pg_reply *reply)
{
    struct audit *audit = context;
    const struct orphan_rows *orphan = &audit->orphans[audit->next_orphan];
    if (!reconciliation_accept(audit->reconciliation, NULL, reply) ||
        (PQntuples(pg_result(reply, &sql_expected_tallies)) > 0 &&
         id_equal(expectation_read(pg_result(reply, &sql_expected_tallies), 0, &audit->arena).group,
                  orphan->group)) ||
        (orphan->target && !reconciliation_may_ask(audit->reconciliation, orphan->target))) {
        audit->next_orphan++;
        go_on(audit);
        return;
    }
    struct pg_request *request = pg_request_new();
    store_journal_tallies(request, orphan->group, orphan->group, 1);
    reconciliation_send(audit->reconciliation, orphan->target, request, on_orphan_reread, audit);
}

/* A journal that no daemon of this version has used yet has inherited nothing. */
static void on_inheritance(void *context, const struct pg_reply *reply)
{
    struct audit *audit = context;
    const struct target *target = audit->orphans[audit->next_orphan].target;
    struct id last = {0};
    if (reconciliation_accept(audit->reconciliation, target, reply)) {
        struct pg_row row = pg_first_row(reply, &sql_inherited_to);
        last = pg_read_id(&row, "last_group");
    }
    for (size_t i = audit->next_orphan; i < audit->orphan_count; i++) {
        struct orphan_rows *orphan = &audit->orphans[i];
        if (orphan->target == target) {
            orphan->checked = true;
            orphan->inherited = by_id(&orphan->group, &last) <= 0;
        }
    }
    go_on(audit);
}

static void look_into(struct audit *audit, const struct orphan_rows *orphan)
{
    struct pg_request *request = pg_request_new();
    if (orphan->target && !orphan->checked) {
        pg_request_query(request, SQL(inherited_to));
        reconciliation_send(audit->reconciliation, orphan->target, request, on_inheritance, audit);
    } else {
        pg_request_query(request, SQL(expected_tallies, .first = pg_id(orphan->group),
                                      .limit = pg_integer(1), .jobs = pg_bigint(PAGE_JOBS)));
        reconciliation_send(audit->reconciliation, NULL, request, on_orphan_sought, audit);
    }
}

static void go_on(struct audit *audit)
{
    struct reconciliation *reconciliation = audit->reconciliation;
    if (!reconciliation_goes_on(reconciliation) || reconciliation->truncated) {
        end_audit(audit);
        return;
    }
    while (audit->next_entry < audit->entry_count) {
        const struct group_totals *entry = &audit->totals[audit->next_entry++];
        if (by_id(&entry->expected.group, &audit->last) <= 0 && totals_differ(audit, entry)) {
            compare_group(reconciliation, entry->expected.group, NULL, 0, false, on_compared,
                          audit);
            return;
        }
    }
    for (; audit->next_orphan < audit->orphan_count; audit->next_orphan++) {
        const struct orphan_rows *orphan = &audit->orphans[audit->next_orphan];
        if (!orphan->inherited && by_id(&orphan->group, &audit->last) <= 0) {
            look_into(audit, orphan);
            return;
        }
    }
    audit->first = audit->last;
    id_increment(&audit->first) ? read_page(audit) : end_audit(audit);
}

/* Two targets may be one database, so a journal can hold the rows of another target's groups. */
static bool belongs(struct audit *audit, const struct group_totals *entry,
                    const struct target *journal)
{
    for (size_t i = 0; i < entry->expected.targets.count; i++) {
        const char *name = entry->expected.targets.names[i];
        if (journal ? strcmp(name, journal->name) == 0 : !target_of(audit, name)->remote) {
            return true;
        }
    }
    return false;
}

static void take_tally(struct audit *audit, const struct target *target, struct journal_tally rows)
{
    struct group_totals *entry =
        bsearch(&rows.group, audit->totals, audit->entry_count, sizeof *entry, by_id);
    if (!entry) {
        audit->orphans = memory_grow(audit->orphans, &audit->orphan_capacity,
                                     audit->orphan_count + 1, sizeof *audit->orphans);
        audit->orphans[audit->orphan_count++] = (struct orphan_rows){target, rows.group};
    } else if (belongs(audit, entry, target)) {
        entry->found.commits += rows.tally.commits;
        entry->found.undos += rows.tally.undos;
        entry->found.index_sum += rows.tally.index_sum;
    }
}

static void on_tallies(void *context, const struct pg_reply *reply)
{
    const struct question *question = context;
    struct audit *audit = question->audit;
    int count = reconciliation_accept(audit->reconciliation, question->target, reply)
                    ? PQntuples(pg_result(reply, &sql_journal_tallies))
                    : 0;
    for (int i = 0; i < count; i++) {
        struct journal_tally rows = journal_tally_read(pg_result(reply, &sql_journal_tallies), i);
        take_tally(audit, question->target, rows);
        /* The journal has more, so the page ends where its answer does. */
        if (i + 1 == JOURNAL_GROUPS && by_id(&rows.group, &audit->last) < 0) {
            audit->last = rows.group;
        }
    }
    if (--audit->unanswered == 0) {
        go_on(audit);
    }
}

static void ask_journal(struct audit *audit, const struct target *target)
{
    struct question *question = arena_array(&audit->arena, 1, sizeof *question);
    *question = (struct question){audit, target};
    struct pg_request *request = pg_request_new();
    store_journal_tallies(request, audit->first, audit->last, JOURNAL_GROUPS);
    audit->unanswered++;
    reconciliation_send(audit->reconciliation, target, request, on_tallies, question);
}

static void on_page(void *context, const struct pg_reply *reply)
{
    struct audit *audit = context;
    const struct runner *runner = audit->reconciliation->runner;
    if (!reconciliation_accept(audit->reconciliation, NULL, reply)) {
        end_audit(audit);
        return;
    }
    audit->entry_count = (size_t)PQntuples(pg_result(reply, &sql_expected_tallies));
    audit->totals = arena_array(&audit->arena, audit->entry_count + 1, sizeof *audit->totals);
    int64_t jobs = 0;
    for (size_t i = 0; i < audit->entry_count; i++) {
        struct expectation *expected = &audit->totals[i].expected;
        *expected =
            expectation_read(pg_result(reply, &sql_expected_tallies), (int)i, &audit->arena);
        jobs += expected->jobs;
    }
    if (audit->entry_count == PAGE_GROUPS || jobs >= PAGE_JOBS) {
        audit->last = audit->totals[audit->entry_count - 1].expected.group;
    } else {
        memset(&audit->last, 0xff, sizeof audit->last);
    }
    ask_journal(audit, NULL);
    for (uint32_t i = 0; i < target_count(runner); i++) {
        const struct target *target = target_at(runner, i);
        if (target->configured && target->remote &&
            reconciliation_may_ask(audit->reconciliation, target)) {
            ask_journal(audit, target);
        }
    }
}

static void read_page(struct audit *audit)
{
    arena_free(&audit->arena);
    audit->entry_count = audit->orphan_count = audit->next_entry = audit->next_orphan = 0;
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(expected_tallies, .first = pg_id(audit->first),
                                  .limit = pg_integer(PAGE_GROUPS), .jobs = pg_bigint(PAGE_JOBS)));
    reconciliation_send(audit->reconciliation, NULL, request, on_page, audit);
}

void audit_begin(struct reconciliation *reconciliation)
{
    struct audit *audit = memory_zeroed(1, sizeof *audit);
    audit->reconciliation = reconciliation;
    read_page(audit);
}
