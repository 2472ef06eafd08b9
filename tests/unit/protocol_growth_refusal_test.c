/* Refusals of the fields that make a group grow, and of `expect_rows` and `max_wal_rate`. */
#include "base/memory.h"
#include "support/document.h"
#include "support/unit.h"

#define JOBS(members, entries) "{'key':'k'," members "'jobs':[" entries "]}"
#define IN(group, members) JOBS(group, "{'sql':'DELETE WHERE {chunk}'," members "}")
#define JOB(members) IN("", members)
#define TABLE "'table':{'name':'t'}"
#define QUERY "'query':'SELECT 1'"
#define REPEAT "'repeat':{}"
#define DATES(members) "'range':{'from':'2025-01-01'," members "}"
#define STEP(step) DATES("'to':'2026-01-01','step':" step)

static void expect_invalid(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        document_expect_refusal(cases[i][0], ERROR_INVALID, cases[i][1]);
    }
}

static void a_malformed_field_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {JOB("'table':'t'"), "jobs[0].table: must be an object"},
        {JOB("'table':{}"), "jobs[0].table.name: is required"},
        {JOB("'table':{'name':''}"), "jobs[0].table.name: must have 1 to 1024 bytes"},
        {JOB("'table':{'name':'t','by':['a']}"), "jobs[0].table.by: must be a string"},
        {JOB("'table':{'name':'t','size':1}"), "jobs[0].table.size: unknown member"},
        {JOB("'table':{'name':'t','chunk':0}"), "jobs[0].table.chunk: must be a whole number"},
        {JOB("'table':{'name':'t','chunk':100000001}"), "jobs[0].table.chunk: must be a whole"},
        {JOB("'repeat':true"), "jobs[0].repeat: must be an object"},
        {JOB("'repeat':{'max_passes':0}"), "jobs[0].repeat.max_passes: must be a whole number"},
        {JOB("'repeat':{'max_passes':1000001}"), "jobs[0].repeat.max_passes: must be a whole"},
        {JOB("'query':1"), "jobs[0].query: must be a string"},
        {JOB("'query':'VACUUM'"), "jobs[0].query: must be a query"},
        {JOB(DATES("'step':'1d'")), "jobs[0].range.to: is required"},
        {JOB(DATES("'to':7,'step':'1d'")), "jobs[0].range.to: must be a string"},
        {JOB(DATES("'to':'2025-02-30','step':'1d'")), "jobs[0].range.to: '2025-02-30' is neither"},
        {JOB(DATES("'to':'2025-2-1','step':'1d'")), "jobs[0].range.to: '2025-2-1' is neither"},
        {JOB(DATES("'to':'2025-01-01','step':'1d'")), "jobs[0].range.to: must be later"},
        {JOB(DATES("'to':'2026-01-01'")), "jobs[0].range.step: for dates it must be"},
        {JOB(STEP("1")), "jobs[0].range.step: for dates it must be"},
        {JOB(STEP("'0d'")), "jobs[0].range.step: for dates it must be"},
        {JOB(STEP("'1m'")), "jobs[0].range.step: for dates it must be"},
        {JOB(STEP("'10000d'")), "jobs[0].range.step: for dates it must be"},
        {JOB(STEP("'1d','time_zone':1")), "jobs[0].range.time_zone: must be a string"},
        {JOB("'expect_rows':-1"), "jobs[0].expect_rows: must be a whole number"},
        {JOB("'expect_rows':'1..2'"), "jobs[0].expect_rows: must be a"},
        {JOB("'expect_rows':{}"), "jobs[0].expect_rows.max: is required"},
        {JOB("'expect_rows':{'min':2,'max':1}"), "jobs[0].expect_rows.max: must be a whole number"},
        {IN("'max_wal_rate':1024,", TABLE), "max_wal_rate: must be the size"},
        {IN("'max_wal_rate':'20',", TABLE), "max_wal_rate: must be the size"},
    };
    expect_invalid(cases, COUNT_OF(cases));
}

static void fields_that_exclude_each_other_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {JOB("'each':[]," TABLE), "jobs[0].table: cannot go with"},
        {JOB(STEP("'1d'") "," QUERY), "jobs[0].query: cannot go with"},
        {JOB(TABLE "," REPEAT), "jobs[0].repeat: cannot go with"},
        {JOBS("", "{'sql':'x'},{'sql':'x'," QUERY "}"),
         "jobs[1].query: cannot go with other entries"},
        {IN("'atomic':true,", TABLE), "jobs[0].table: cannot go with 'atomic'"},
        {IN("'mode':'race',", STEP("'1d'")), "jobs[0].range: cannot go with mode 'race'"},
        {IN("'mode':'any',", REPEAT), "jobs[0].repeat: cannot go with mode 'race' or 'any'"},
        {JOB(TABLE ",'batch':2"), "jobs[0].table: cannot go with 'batch'"},
        {JOB(REPEAT ",'key':'a'"), "jobs[0].repeat: cannot go with a job 'key'"},
        {JOB(TABLE ",'transactional':false"), "jobs[0].table: cannot go with 'transactional'"},
        {JOB(REPEAT ",'read_only':true"), "jobs[0].repeat: cannot go with 'read_only'"},
        {JOB(QUERY ",'params':[1]"), "jobs[0].params: cannot go with"},
        {JOBS("", "{'script':'x'," REPEAT "}"), "jobs[0].script: takes no"},
        {JOB("'expect_rows':1,'transactional':false"), "jobs[0].expect_rows: a job with"},
        {JOB("'expect_rows':0,'read_only':true"), "jobs[0].expect_rows: a 'read_only' job"},
        {JOB(REPEAT ",'expect_rows':1"), "jobs[0].expect_rows: the last pass"},
        {JOBS("'max_wal_rate':'1MB',", "{'script':'x'}"), "jobs[0].script: cannot go with"},
        {IN("'max_wal_rate':'1MB',", "'transactional':false"),
         "jobs[0].transactional: false cannot"},
    };
    expect_invalid(cases, COUNT_OF(cases));
}

static void a_statement_that_does_not_suit_its_entry_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {JOBS("", "{'sql':'DELETE'," TABLE "}"), "jobs[0].sql: has no {chunk}"},
        {JOBS("", "{'call':'charge','params':[1]," TABLE "}"), "jobs[0].call: has no {chunk}"},
        {JOB(TABLE ",'undo':{'sql':'DELETE'}"), "jobs[0].undo: has no {chunk}"},
        {JOBS("", "{'sql':'SELECT f()'," REPEAT "}"), "jobs[0].repeat: needs an INSERT"},
        {JOBS("", "{'sql':'CALL f()','expect_rows':1}"), "jobs[0].expect_rows: needs an INSERT"},
    };
    expect_invalid(cases, COUNT_OF(cases));
}

static void their_near_misses_are_accepted(void **state)
{
    (void)state;
    static const char *const cases[] = {
        JOB("'table':{'name':'t','by':'a, b','chunk':100000000},'params':[1],'read_only':true"),
        JOB(TABLE ",'undo':{'sql':'DELETE WHERE {chunk}'},'targets':['tenant_*']"),
        JOB("'repeat':{'max_passes':1000000},'params':[1],'expect_rows':{'max':5}"),
        JOB(QUERY ",'batch':2,'key':'a{1}','expect_rows':{'min':1}"),
        JOB(QUERY ",'transactional':false"),
        JOB(STEP("'9999mo','time_zone':'Europe/Berlin'")),
        JOB(DATES("'to':'2025-01-02','step':'1h'")),
        JOBS("", "{'script':'x','expect_rows':0}"),
        JOBS("", "{'call':'charge','params':[1]," REPEAT "}"),
        IN("'max_wal_rate':'20MB/s','mode':'all_settled',", TABLE),
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        spec_free(document_accept(cases[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_malformed_field_is_named),
        cmocka_unit_test(fields_that_exclude_each_other_are_refused),
        cmocka_unit_test(a_statement_that_does_not_suit_its_entry_is_refused),
        cmocka_unit_test(their_near_misses_are_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
