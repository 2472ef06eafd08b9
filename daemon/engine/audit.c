/* The audit walks the home's groups and every journal side by side, in the order of group ids. It
 * compares only totals, and has a group compared job by job if they differ. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "engine/inquest.h"
#include "store/journal.h"
#include "store/routes.h"
#include "json/read.h"

enum {
    PAGE_GROUPS = 1000,
    PAGE_JOBS = 200000,
    JOURNAL_GROUPS = 2 * PAGE_GROUPS,
};

struct account {
    struct expectation expected;
    struct tally found;
};

/* Rows in one journal of a group that the home does not have. */
struct stray {
    const struct target *target;
    struct id group;
    bool vetted;    /* it is known whether they are `inherited` */
    bool inherited; /* they came with a copy of another target */
};

struct question {
    struct audit *audit;
    const struct target *target; /* NULL: the home */
};

struct audit {
    struct inquest *inquest;
    struct id first, last; /* of the page, inclusive */
    struct arena arena;    /* the page's */
    struct account *accounts;
    size_t account_count;
    struct stray *strays;
    size_t stray_count;
    size_t stray_capacity;
    size_t next_account;
    size_t next_stray;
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
    inquest_end(audit->inquest);
    arena_free(&audit->arena);
    free(audit->strays);
    free(audit);
}

static const struct target *target_of(struct audit *audit, struct json name)
{
    return target_named(audit->inquest->engine, json_string(name, &audit->arena));
}

static bool is_suspect(struct audit *audit, const struct account *account)
{
    const struct tally *expected = &account->expected.tally;
    size_t reachable = 0;
    if (account->expected.pruning) {
        return false;
    }
    struct json_cursor names = json_open(json_trusted(account->expected.targets));
    for (struct json name; json_next_item(&names, &name);) {
        reachable += inquest_may_ask(audit->inquest, target_of(audit, name));
    }
    if (reachable == 0) {
        return false;
    }
    if (!account->expected.settled) {
        return account->found.commits < expected->commits || account->found.undos < expected->undos;
    }
    return memcmp(&account->found, expected, sizeof *expected) != 0;
}

static void on_compared(void *audit, bool found)
{
    (void)found;
    go_on(audit);
}

static void on_stray_reread(void *context, const struct pg_reply *reply)
{
    struct audit *audit = context;
    const struct stray *stray = &audit->strays[audit->next_stray++];
    if (inquest_accept(audit->inquest, stray->target, reply) && PQntuples(reply->results[1]) > 0) {
        struct journal_tally rows = journal_tally_read(reply->results[1], 0);
        const char *slash = strrchr(rows.correlation_id, '/');
        const char *id = slash ? arena_bytes(&audit->arena, rows.correlation_id,
                                             (size_t)(slash - rows.correlation_id))
                               : rows.correlation_id;
        inquest_add_discrepancy(
            audit->inquest,
            &(struct discrepancy){"orphan_journal_rows", NULL, id,
                                  stray->target ? stray->target->name : SPEC_DEFAULT_TARGET, NO_JOB,
                                  rows.rows,
                                  "the journal has commits of a group that the home does not know: "
                                  "the home may have been restored"});
    }
    go_on(audit);
}

/* The group may have been accepted since the page was read, or pruned since the journal was. Rows
 * that are there both before and after the home is found without it are neither. */
static void on_stray_sought(void *context, const struct pg_reply *reply)
{
    struct audit *audit = context;
    const struct stray *stray = &audit->strays[audit->next_stray];
    if (!inquest_accept(audit->inquest, NULL, reply) ||
        (PQntuples(reply->results[0]) > 0 &&
         id_equal(expectation_read(reply->results[0], 0).group, stray->group)) ||
        (stray->target && !inquest_may_ask(audit->inquest, stray->target))) {
        audit->next_stray++;
        go_on(audit);
        return;
    }
    struct pg_request *request = pg_request_new();
    store_journal_tallies(request, stray->group, stray->group, 1);
    inquest_send(audit->inquest, stray->target, request, on_stray_reread, audit);
}

/* A journal that no daemon of this version has used yet has inherited nothing. */
static void on_inheritance(void *context, const struct pg_reply *reply)
{
    struct audit *audit = context;
    const struct target *target = audit->strays[audit->next_stray].target;
    struct id last = {0};
    if (inquest_accept(audit->inquest, target, reply)) {
        struct row row = row_at(reply->results[0], 0);
        last = row_id(&row);
    }
    for (size_t i = audit->next_stray; i < audit->stray_count; i++) {
        struct stray *stray = &audit->strays[i];
        if (stray->target == target) {
            stray->vetted = true;
            stray->inherited = by_id(&stray->group, &last) <= 0;
        }
    }
    go_on(audit);
}

static void look_into(struct audit *audit, const struct stray *stray)
{
    struct pg_request *request = pg_request_new();
    if (stray->target && !stray->vetted) {
        store_inherited_to(request);
        inquest_send(audit->inquest, stray->target, request, on_inheritance, audit);
    } else {
        store_expectations(request, stray->group, 1, PAGE_JOBS);
        inquest_send(audit->inquest, NULL, request, on_stray_sought, audit);
    }
}

static void go_on(struct audit *audit)
{
    struct inquest *inquest = audit->inquest;
    if (!inquest_goes_on(inquest) || inquest->truncated) {
        end_audit(audit);
        return;
    }
    while (audit->next_account < audit->account_count) {
        const struct account *account = &audit->accounts[audit->next_account++];
        if (by_id(&account->expected.group, &audit->last) <= 0 && is_suspect(audit, account)) {
            compare_group(inquest, account->expected.group, NULL, 0, false, on_compared, audit);
            return;
        }
    }
    for (; audit->next_stray < audit->stray_count; audit->next_stray++) {
        const struct stray *stray = &audit->strays[audit->next_stray];
        if (!stray->inherited && by_id(&stray->group, &audit->last) <= 0) {
            look_into(audit, stray);
            return;
        }
    }
    audit->first = audit->last;
    id_increment(&audit->first) ? read_page(audit) : end_audit(audit);
}

/* Two targets may be one database, so a journal can hold the rows of another target's groups. */
static bool belongs(struct audit *audit, const struct account *account,
                    const struct target *journal)
{
    struct json_cursor names = json_open(json_trusted(account->expected.targets));
    for (struct json name; json_next_item(&names, &name);) {
        if (journal ? json_is_string(name, journal->name) : !target_of(audit, name)->remote) {
            return true;
        }
    }
    return false;
}

static void take_tally(struct audit *audit, const struct target *target, struct journal_tally rows)
{
    struct account *account =
        bsearch(&rows.group, audit->accounts, audit->account_count, sizeof *account, by_id);
    if (!account) {
        audit->strays = memory_grow(audit->strays, &audit->stray_capacity, audit->stray_count + 1,
                                    sizeof *audit->strays);
        audit->strays[audit->stray_count++] = (struct stray){target, rows.group};
    } else if (belongs(audit, account, target)) {
        account->found.commits += rows.tally.commits;
        account->found.undos += rows.tally.undos;
        account->found.index_sum += rows.tally.index_sum;
    }
}

static void on_tallies(void *context, const struct pg_reply *reply)
{
    const struct question *question = context;
    struct audit *audit = question->audit;
    int count =
        inquest_accept(audit->inquest, question->target, reply) ? PQntuples(reply->results[1]) : 0;
    for (int i = 0; i < count; i++) {
        struct journal_tally rows = journal_tally_read(reply->results[1], i);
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
    inquest_send(audit->inquest, target, request, on_tallies, question);
}

static void on_page(void *context, const struct pg_reply *reply)
{
    struct audit *audit = context;
    const struct engine *engine = audit->inquest->engine;
    if (!inquest_accept(audit->inquest, NULL, reply)) {
        end_audit(audit);
        return;
    }
    audit->account_count = (size_t)PQntuples(reply->results[0]);
    audit->accounts = arena_array(&audit->arena, audit->account_count + 1, sizeof *audit->accounts);
    int64_t jobs = 0;
    for (size_t i = 0; i < audit->account_count; i++) {
        struct expectation *expected = &audit->accounts[i].expected;
        *expected = expectation_read(reply->results[0], (int)i);
        expected->targets = arena_string(&audit->arena, expected->targets);
        jobs += expected->jobs;
    }
    if (audit->account_count == PAGE_GROUPS || jobs >= PAGE_JOBS) {
        audit->last = audit->accounts[audit->account_count - 1].expected.group;
    } else {
        memset(&audit->last, 0xff, sizeof audit->last);
    }
    ask_journal(audit, NULL);
    for (uint32_t i = 0; i < engine->target_count; i++) {
        const struct target *target = engine->targets[i];
        if (target->configured && target->remote && inquest_may_ask(audit->inquest, target)) {
            ask_journal(audit, target);
        }
    }
}

static void read_page(struct audit *audit)
{
    arena_free(&audit->arena);
    audit->account_count = audit->stray_count = audit->next_account = audit->next_stray = 0;
    struct pg_request *request = pg_request_new();
    store_expectations(request, audit->first, PAGE_GROUPS, PAGE_JOBS);
    inquest_send(audit->inquest, NULL, request, on_page, audit);
}

void audit_begin(struct inquest *inquest)
{
    struct audit *audit = memory_zeroed(1, sizeof *audit);
    audit->inquest = inquest;
    read_page(audit);
}
