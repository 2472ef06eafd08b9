#include "base/buffer.h"
#include "base/memory.h"
#include "support/document.h"
#include "support/unit.h"

#define GROUP(members) "{'key':'k','jobs':[]," members "}"
#define JOBS(members, entries) "{'key':'k'," members "'jobs':[" entries "]}"
#define JOB(members) JOBS("", "{'sql':'x'," members "}")
#define SECOND(group, members) JOBS(group, "{'name':'a','sql':'x'},{'sql':'x'," members "}")

static void expect_invalid(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        document_expect_refusal(cases[i][0], ERROR_INVALID, cases[i][1]);
    }
}

static void a_malformed_group_field_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[]", "group: must be an object, not an array"},
        {"{'jobs':[]}", "key: is required"},
        {"{'key':'','jobs':[]}", "key: must have 1 to 255 bytes"},
        {"{'key':7,'jobs':[]}", "key: must be a string, not a number"},
        {"{'key':'k','jobs':null}", "jobs: is required"},
        {"{'key':'k','jobs':{}}", "jobs: must be an array"},
        {GROUP("'key':'again'"), "key: repeated member"},
        {GROUP("'dead\\u001bline':null"),
         "dead\\x1bline: unknown member; the known ones are 'key'"},
        {GROUP("'mode':'ALL'"), "mode: must be one of 'all', 'all_settled', 'race', 'any'"},
        {GROUP("'on_verdict':1"), "on_verdict: must be one of"},
        {GROUP("'undo_on':'never'"), "undo_on: must be one of"},
        {GROUP("'atomic':'true'"), "atomic: must be a boolean"},
        {GROUP("'deadline':1e18"), "deadline: must be a string with a unit"},
        {GROUP("'deadline':'-1s'"), "deadline: '-1s' is not a duration"},
        {GROUP("'deadline':'0s'"), "deadline: must be longer than zero"},
        {GROUP("'retain':'1000000000000000000d'"), "retain: '1000000000000000000d' is too long"},
        {GROUP("'concurrency':0"), "concurrency: must be a whole number from 1"},
        {GROUP("'max_failures':1.5"), "max_failures: must be a whole number"},
        {GROUP("'priority':2147483648"), "priority: must be a whole number"},
        {GROUP("'rate':0"), "rate: must be a number"},
        {GROUP("'rate':1e999"), "rate: must be a number"},
        {GROUP("'run_at':'2026-03-01T09:00:00'"), "run_at: '2026-03-01T09:00:00' is not"},
        {GROUP("'signals':['a',null]"), "signals[1]: must be a string, not null"},
        {GROUP("'queue':''"), "queue: must have 1 to 63 bytes"},
        {GROUP("'hold_while':'COMMIT'"), "hold_while: COMMIT controls the transaction"},
        {GROUP("'mode':'race'"), "jobs: a 'race' with no jobs"},
        {JOBS("'mode':'race',", "{'sql':'x','each':[]}"), "jobs: a 'race' with no jobs"},
    };
    expect_invalid(cases, COUNT_OF(cases));
}

static void a_malformed_job_field_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {JOBS("", "'SELECT 1'"), "jobs[0]: must be an object"},
        {JOBS("", "null"), "jobs[0]: must be an object"},
        {JOBS("", "{'sql':'x'},{}"), "jobs[1]: has no statement"},
        {JOBS("", "{'sql':' ; '}"), "jobs[0].sql: the statement is empty"},
        {JOBS("", "{'sql':';commit'}"), "jobs[0].sql: COMMIT controls"},
        {JOBS("", "{'script':' '}"), "jobs[0].script: the script is empty"},
        {JOBS("", "{'call':'a','file':'a.sql'}"), "jobs[0].file: cannot go with 'call'"},
        {JOB("'params':['a\\u0000']"), "jobs[0].params[0]: a NUL"},
        {JOB("'params':[1,'\\ud800']"), "jobs[0].params[1]: invalid Unicode"},
        {JOB("'each':[['\xff']]"), "jobs[0].each[0][0]: invalid UTF-8"},
        {JOB("'params':1"), "jobs[0].params: must be an array"},
        {JOB("'retry':{'tries':1}"), "jobs[0].retry.tries: unknown member"},
        {JOB("'retry':{'attempts':0}"), "jobs[0].retry.attempts: must be"},
        {JOB("'retry':{'backoff':'1'}"), "jobs[0].retry.backoff: '1' is not"},
        {JOB("'retry':{'on':['40','40p01']}"), "jobs[0].retry.on[1]: must be a SQLSTATE"},
        {JOB("'timeout':-1"), "jobs[0].timeout: must be a string"},
        {JOB("'isolation':'snapshot'"), "jobs[0].isolation: must be"},
        {JOB("'isolation':1"), "jobs[0].isolation: must be"},
        {JOB("'each':[1,2]"), "jobs[0].each[0]: must be an array"},
        {JOB("'each':[[1],[2],[3,4]]"),
         "jobs[0].each[2]: has 2 parameters, but the first row has 1"},
        {JOB("'range':{'from':1,'to':2}"), "jobs[0].range.step: is required"},
        {JOB("'range':{'from':1,'to':2,'step':0}"), "jobs[0].range.step: must be"},
        {JOB("'range':{'from':2,'to':1,'step':1}"), "jobs[0].range.to: is less"},
        {JOB("'range':{'from':1,'to':9223372036854775808,'step':1}"), "jobs[0].range.to: must be"},
        {JOB("'each':[],'batch':10001"), "jobs[0].batch: must be"},
        {JOB("'undo':{}"), "jobs[0].undo: has no statement"},
        {JOB("'undo':{'script':'x'}"), "jobs[0].undo.script: unknown member"},
        {JOB("'undo':{'sql':'ROLLBACK'}"), "jobs[0].undo.sql: ROLLBACK controls"},
        {JOB("'settings':{'a':[]}"), "jobs[0].settings.a: must be a string"},
        {JOB("'settings':{'':1}"), "jobs[0].settings: a name must"},
        {JOB("'targets':[]"), "jobs[0].targets: is empty"},
    };
    expect_invalid(cases, COUNT_OF(cases));
}

static void settings_that_settle_depends_on_are_refused(void **state)
{
    (void)state;
    static const char *const names[] = {
        "transaction_read_only", "default_transaction_isolation",
        "client_encoding",       "Synchronous_Commit",
        "session_authorization", "idle_in_transaction_session_timeout",
        "application_name",      "SETTLE.correlation_id",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        CLEANUP(memory_release) char *group = memory_format(JOB("'settings':{'%s':1}"), names[i]);
        CLEANUP(memory_release)
        char *start = memory_format("jobs[0].settings.%s: Settle", names[i]);
        document_expect_refusal(group, ERROR_INVALID, start);
    }
}

static void fields_that_exclude_each_other_are_refused(void **state)
{
    (void)state;
#define PLAIN "'transactional':false,"
#define ATOMIC "'atomic':true,"
#define RACE "'mode':'race',"
    static const char *const cases[][2] = {
        {JOB("'script':'x'"), "jobs[0].script: cannot go with 'sql'"},
        {JOB("'call':'charge'"), "jobs[0].call: cannot go with 'sql'"},
        {JOBS("", "{'call':'charge','script':'x'}"), "jobs[0].script: cannot go with 'call'"},
        {JOBS("", "{'script':'x','params':[1]}"), "jobs[0].script: takes no"},
        {JOBS("", "{'script':'x','each':[[1]]}"), "jobs[0].script: takes no"},
        {JOB("'each':[],'range':{}"), "jobs[0].range: cannot go with 'each'"},
        {JOB("'each':[[1]],'params':[1]"), "jobs[0].params: cannot go with"},
        {JOB("'target':'a','targets':['a']"), "jobs[0].targets: cannot go with 'target'"},
        {SECOND("", "'batch':2"), "jobs[1].batch: needs 'each'"},
        {JOB("'key':'j','undo':{'sql':'x'}"), "jobs[0].key: cannot go with 'undo'"},
        {JOB("'key':'j','read_only':true"), "jobs[0].key: a 'read_only'"},
        {JOB("'undo':{'sql':'x'},'read_only':true"), "jobs[0].undo: a 'read_only'"},
        {JOB(PLAIN "'key':'j'"), "jobs[0].key: needs a transaction"},
        {JOB(PLAIN "'each':[],'batch':2"), "jobs[0].batch: needs a transaction"},
        {JOB(PLAIN "'isolation':'serializable'"), "jobs[0].isolation: needs a transaction"},
        {JOB(PLAIN "'read_only':true"), "jobs[0].read_only: needs a transaction"},
        {JOBS("", "{" PLAIN "'script':'x'}"), "jobs[0].script: needs a transaction"},
        {GROUP(ATOMIC "'mode':'any'"), "atomic: needs mode 'all'"},
        {SECOND(ATOMIC, "'key':'j'"), "jobs[1].key: cannot go with 'atomic'"},
        {SECOND(ATOMIC, "'each':[],'batch':2"), "jobs[1].batch: an 'atomic'"},
        {SECOND(ATOMIC, "'transactional':false"), "jobs[1].transactional: an 'atomic'"},
        {SECOND(ATOMIC, "'isolation':'serializable'"), "jobs[1].isolation: differs"},
        {SECOND(ATOMIC, "'target':'other'"), "jobs[1].target: an 'atomic'"},
        {JOBS(ATOMIC, "{'sql':'x','after':['b']},{'sql':'x','name':'b'}"),
         "jobs[0].after: names a later"},
        {SECOND(RACE, "'each':[],'batch':2"), "jobs[1].batch: a batch cannot go with mode"},
        {SECOND(RACE, "'after':['a']"), "jobs[1].after: a dependency cannot"},
        {SECOND("'mode':'any',", "'key':'j'"), "jobs[1].key: a job key cannot"},
        {SECOND(RACE, "'transactional':false"), "jobs[1].transactional: false cannot"},
    };
    expect_invalid(cases, COUNT_OF(cases));
}

static void their_near_misses_are_accepted(void **state)
{
    (void)state;
    static const char *const cases[] = {
        SECOND(RACE "'on_verdict':'continue',", "'after':['a'],'key':'j'"),
        SECOND(RACE, "'after':[],'batch':1"),
        SECOND(ATOMIC "'on_verdict':'continue',", "'after':['a'],'params':[{'$result':'a.id'}]"),
        JOB("'each':[[],[]],'params':[]"),
        JOB(PLAIN "'undo':{'sql':'x'},'settings':{'role':'r','lock_timeout':'2s'}"),
        JOBS("", "{'sql':'x','key':'j'},{'sql':'x','key':'j','targets':['tenant_*']}"),
        JOBS("", "{'sql':'x','name':'top','after':['l','r']},{'sql':'x','name':'l','after':['z']},"
                 "{'sql':'x','name':'r','after':['z']},{'sql':'x','name':'z'}"),
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        spec_free(document_accept(cases[i]));
    }
}

static void a_reference_to_nothing_is_refused(void **state)
{
    (void)state;
#define READS_A "{'sql':'x','after':['a'],'params':[{'$result':'a.id'}]}"
    static const char *const cases[][2] = {
        {SECOND("", "'name':'a'"), "jobs[1].name: 'a' is the name of jobs[0] too"},
        {SECOND("", "'after':['a','b']"), "jobs[1].after[1]: no entry"},
        {JOB("'name':'a','after':['a']"), "jobs[0].after: a cycle"},
        {JOBS("", "{'sql':'x','after':['a']},{'sql':'x','name':'a','after':['b']},"
                  "{'sql':'x','name':'b','after':['a']}"),
         "jobs[1].after: a cycle, in which no job could start ('a' after 'b' after 'a')"},
        {SECOND("", "'params':[{'$result':'a.id'}]"), "jobs[1].params[0].$result: 'a.id' must be"},
        {SECOND("", "'after':['a'],'params':[{'$result':'id'}]"),
         "jobs[1].params[0].$result: 'id'"},
        {SECOND("", "'after':['a'],'each':[[{'$result':'a.'}]]"),
         "jobs[1].each[0][0].$result: the column"},
        {JOB("'name':'a','params':[{'$result':'a.id'}]"), "jobs[0].params[0].$result: 'a.id'"},
        {JOB("'undo':{'sql':'x','params':[{'$result':'typo.id'}]}"),
         "jobs[0].undo.params[0].$result: 'typo.id'"},
        {JOB("'params':[{'$result':1}]"), "jobs[0].params[0].$result: must be a string"},
        {JOB("'params':[{'a':1,'$result':'a.id'}]"), "jobs[0].params[0].$result: must be the"},
        {JOB("'params':[{'$param':1}]"), "jobs[0].params[0].$param: belongs in an undo"},
        {JOB("'params':[1],'undo':{'sql':'x','params':[{'$param':2}]}"),
         "jobs[0].undo.params[0].$param: the job has no parameter 2"},
        {JOBS("", "{'name':'a','sql':'x','each':[[1],[2]]}," READS_A), "jobs[0].each: gives 'a' 2"},
        {JOBS("", "{'name':'a','sql':'x','each':[]}," READS_A), "jobs[0].each: gives 'a' 0"},
        {JOBS("", "{'name':'a','sql':'x','targets':['t*']}," READS_A),
         "jobs[0].targets: gives 'a' 2"},
        {JOB("'target':'gone'"), "jobs[0].target: no target is named 'gone'"},
        {JOB("'targets':['other','x*']"), "jobs[0].targets[1]: no target matches 'x*'"},
        {JOBS("", "{'call':'gone'}"), "jobs[0].call: no statement is named 'gone'"},
        {JOB("'undo':{'call':'commit'}"), "jobs[0].undo.call: in 'commit', COMMIT controls"},
    };
    expect_invalid(cases, COUNT_OF(cases));
}

static void a_job_key_must_expand_and_be_distinct(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {JOB("'key':'{1}','each':[[1],[null]]"), "jobs[0].key: for each[1], {1} is null"},
        {JOB("'key':'{1}','each':[['']]"), "jobs[0].key: for each[0], the key is empty"},
        {JOB("'key':'{2}','each':[[1]]"), "jobs[0].key: for each[0], {2} names no parameter"},
        {JOB("'key':'{0}','range':{'from':1,'to':1,'step':1}"), "jobs[0].key: for range[0], {0}"},
        {SECOND("", "'after':['a'],'key':'{1}','each':[[{'$result':'a.id'}]]"),
         "jobs[1].key: for each[0], {1} is a $result"},
        {JOB("'key':'c:{1}','each':[[7],[8],['7']]"),
         "jobs[0].key: job 0 and job 2 both have the key 'c:7' on target 'default'"},
        {JOBS("", "{'sql':'x','key':'{1}','range':{'from':1,'to':9000,'step':1},'targets':['t*']},"
                  "{'sql':'x','key':'5','target':'tenant_b'}"),
         "jobs[1].key: job 9004 and job 18000 both have the key '5' on target 'tenant_b'"},
    };
    expect_invalid(cases, COUNT_OF(cases));
}

static char *repeat(const char *before, const char *item, size_t count, const char *after)
{
    struct buffer text = {0};
    buffer_add_string(&text, before);
    for (size_t i = 0; i < count; i++) {
        buffer_add_string(&text, item);
    }
    buffer_add_string(&text, after);
    return buffer_take(&text);
}

static void each_limit_holds_exactly(void **state)
{
    (void)state;
#define IN_JOB "{'key':'k','jobs':[{'sql':'x','name':'a'},{'sql':'x',"
    static const struct {
        const char *before, *item;
        size_t most;
        const char *after, *refusal;
    } cases[] = {
        {"{'jobs':[],'key':'k", "é", 127, "'}", "key: must have 1 to 255 bytes, not 257"},
        {"{'jobs':[],'key':'k','correlation_id':'", "c", 255, "'}", "correlation_id: must have"},
        {"{'jobs':[],'key':'k','queue':'", "q", 63, "'}", "queue: must have"},
        {"{'jobs':[],'key':'k','signals':['s'", ",'s'", 99, "]}", "signals: has 101 items"},
        {IN_JOB "'params':[1", ",1", 65534, "]}]}", "jobs[1].params: has 65536 items"},
        {IN_JOB "'each':[[1", ",1", 65534, "]]}]}", "jobs[1].each[0]: has 65536 items"},
        {IN_JOB "'after':['a'", ",'a'", 99999, "]}]}", "jobs[1].after: has 100001 items"},
        {IN_JOB "'targets':['*'", ",'*'", 9999, "]}]}", "jobs[1].targets: has 10001 items"},
        {IN_JOB "'retry':{'on':['40'", ",'40'", 99, "]}}]}", "jobs[1].retry.on: has 101 items"},
        {IN_JOB "'settings':{'a':'", "v", 8192, "'}}]}", "jobs[1].settings.a: must have at most"},
        {IN_JOB "'key':'k{1}','each':[['", "v", 254, "']]}]}",
         "jobs[1].key: for each[0], the key is too long"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(memory_release)
        char *full = repeat(cases[i].before, cases[i].item, cases[i].most, cases[i].after);
        CLEANUP(memory_release)
        char *over = repeat(cases[i].before, cases[i].item, cases[i].most + 1, cases[i].after);
        spec_free(document_accept(full));
        document_expect_refusal(over, ERROR_INVALID, cases[i].refusal);
    }
}

static void more_than_a_million_jobs_is_too_large_however_they_are_written(void **state)
{
    (void)state;
#define MILLION "'range':{'from':1,'to':1000000,'step':1}"
    CLEANUP(memory_release) char *entries = repeat("{'key':'k','jobs':[{}", ",{}", 1000000, "]}");
    const char *const cases[] = {
        entries,
        SECOND("", MILLION),
        JOBS("", "{'sql':'x'," MILLION "},{'sql':'x','each':[[1]]}"),
        JOB("'range':{'from':0,'to':500000,'step':1},'targets':['tenant_*']"),
        JOB("'range':{'from':-9223372036854775808,'to':9223372036854775807,'step':1}"),
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        document_expect_refusal(cases[i], ERROR_TOO_LARGE, "jobs: a group has at most 1,000,000");
    }
    spec_free(document_accept(JOB(MILLION)));
}

static void settings_and_different_globs_are_limited(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer settings = {0};
    for (int i = 0; i < SPEC_SETTINGS_MAX; i++) {
        buffer_add_format(&settings, ",'a.s%d':1", i);
    }
    CLEANUP(memory_release)
    char *first = memory_format(JOB("'settings':{'a.b':1%s}"), settings.data);
    document_expect_refusal(first, ERROR_INVALID, "jobs[0].settings: has 101 members");

    CLEANUP(buffer_free) struct buffer globs = {0};
    for (int i = 0; i < SPEC_GLOBS_MAX; i++) {
        buffer_add_format(&globs, ",'[o%d]ther'", i);
    }
    CLEANUP(memory_release) char *second = memory_format(JOB("'targets':['*'%s]"), globs.data);
    document_expect_refusal(second, ERROR_INVALID, "jobs[0].targets[1000]: a group has at most");
}

static void a_cycle_is_found_at_the_end_of_a_long_chain(void **state)
{
    (void)state;
    enum {
        LENGTH = 20000
    };
    CLEANUP(buffer_free) struct buffer text = {0};
    buffer_add_string(&text, "{'key':'k','jobs':[");
    for (int i = 0; i < LENGTH; i++) {
        buffer_add_format(&text, "%s{'sql':'x','name':'%d','after':['%d']}", i == 0 ? "" : ",", i,
                          (i + 1) % LENGTH);
    }
    buffer_add_string(&text, "]}");
    struct error error;
    assert_null(document_try(text.data, &error));
    assert_contains(error.message, "... after \"0\"); remove one");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_malformed_group_field_is_named),
        cmocka_unit_test(a_malformed_job_field_is_named),
        cmocka_unit_test(settings_that_settle_depends_on_are_refused),
        cmocka_unit_test(fields_that_exclude_each_other_are_refused),
        cmocka_unit_test(their_near_misses_are_accepted),
        cmocka_unit_test(a_reference_to_nothing_is_refused),
        cmocka_unit_test(a_job_key_must_expand_and_be_distinct),
        cmocka_unit_test(each_limit_holds_exactly),
        cmocka_unit_test(more_than_a_million_jobs_is_too_large_however_they_are_written),
        cmocka_unit_test(settings_and_different_globs_are_limited),
        cmocka_unit_test(a_cycle_is_found_at_the_end_of_a_long_chain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
