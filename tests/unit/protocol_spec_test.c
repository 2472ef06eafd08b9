#include "base/memory.h"
#include "protocol/spec_json.h"
#include "support/document.h"
#include "support/unit.h"

/* Each parameter as its type's letter and its text, with a bar after it. */
static void expect_params(const struct spec *spec, uint32_t job, enum step_kind kind,
                          const char *expected)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer found = {0};
    const struct param *params = NULL;
    uint32_t count = spec_params(spec, job, kind, &arena, &params);
    for (const struct param *param = params; param < params + count; param++) {
        buffer_add_char(&found, "0snbjr"[param->type]);
        if (param->type == PARAM_RESULT) {
            buffer_add_format(&found, "%u:", spec_result_source(spec, job, param));
        }
        buffer_add_format(&found, "%s|", param->text == NULL ? "" : param->text);
    }
    assert_string_equal(buffer_text(&found), expected);
}

static void expect_defaults(const char *document)
{
    struct spec *spec = document_accept(document);
    const struct entry *entry = spec->entries;
    assert_null(spec->correlation_id);
    assert_true(spec->mode == MODE_ALL && spec->on_verdict == ON_VERDICT_CANCEL &&
                spec->undo_on == UNDO_ON_REJECTED && !spec->atomic);
    assert_true(spec->deadline_ms == 0 && spec->concurrency == 0 && spec->run_at_us == 0);
    assert_string_equal(spec->queue, "default");
    assert_int_equal(spec->retain_ms, INT64_C(2592000000));
    assert_string_equal(spec->targets[spec_target_of(spec, 0)], "default");
    assert_true(entry->transactional && entry->run.plain && entry->batch == 1 && !entry->undo);
    assert_true(entry->retry.attempts == 5 && entry->retry.backoff_ms == 100 &&
                entry->retry.max_backoff_ms == 30000 && entry->retry.on_count == 3);
    assert_string_equal(entry->retry.on[2], "55P03");
    spec_free(spec);
}

static void an_absent_or_null_member_means_its_default(void **state)
{
    (void)state;
    expect_defaults("{'key':'k','jobs':[{'sql':'SELECT 1'}]}");
    expect_defaults("{'key':'k','correlation_id':'','mode':null,'queue':null,'retain':null,"
                    "'deadline':null,'jobs':[{'sql':'SELECT 1','script':null,'name':null,"
                    "'transactional':null,'undo':null,'each':null,'targets':null,"
                    "'retry':{'on':null}}]}");
}

static void every_group_field_is_read(void **state)
{
    (void)state;
    struct spec *spec = document_accept(
        "{'key':'k','correlation_id':'c','mode':'any','on_verdict':'continue','deadline':'1.5m',"
        "'signals':['a','b'],'concurrency':3,'rate':0.5,'hold_while':'SELECT true',"
        "'max_failures':4,'undo_on':'request','queue':'q','priority':-2,"
        "'run_at':'1970-01-01T00:00:01Z','retain':'forever','jobs':[]}");
    assert_string_equal(spec->key, "k");
    assert_string_equal(spec->correlation_id, "c");
    assert_true(spec->mode == MODE_ANY && !spec_wants_one_winner(spec));
    assert_true(spec->deadline_ms == 90000 && spec->concurrency == 3 && spec->rate == 0.5);
    assert_true(spec->max_failures == 4 && spec->undo_on == UNDO_ON_REQUEST);
    assert_true(spec->priority == -2 && spec->run_at_us == 1000000 && spec->signal_count == 2);
    assert_string_equal(spec->signals[1], "b");
    assert_string_equal(spec->hold_while, "SELECT true");
    assert_string_equal(spec->queue, "q");
    assert_int_equal(spec->retain_ms, SPEC_RETAIN_FOREVER);
    assert_int_equal(spec->job_count, 0);
    spec_free(spec);
}

static void a_jobs_options_are_read(void **state)
{
    (void)state;
    struct spec *spec = document_accept(
        "{'key':'k','jobs':[{'script':'BEGIN; SELECT 1; END','timeout':'2s','read_only':true,"
        "'isolation':'Repeatable_READ','settings':{'work_mem':'1GB','a.b':1.50,'jit':false},"
        "'retry':{'attempts':1000,'backoff':'1h','on':['23','timeout']}},"
        "{'call':'vacuum','transactional':false,'retry':{'max_backoff':'1ms','on':[]}}]}");
    const struct entry *entry = spec->entries;
    assert_true(entry->run.script && !entry->run.plain && entry->read_only);
    assert_true(entry->timeout_ms == 2000 && entry->isolation == ISOLATION_REPEATABLE_READ);
    assert_int_equal(entry->setting_count, 3);
    assert_string_equal(entry->settings[0].value, "1GB");
    assert_string_equal(entry->settings[1].value, "1.50");
    assert_string_equal(entry->settings[2].value, "false");
    assert_true(entry->retry.attempts == 1000 && entry->retry.on_count == 2);
    assert_int_equal(entry->retry.max_backoff_ms, 3600000);
    entry++;
    assert_string_equal(entry->run.sql, "VACUUM");
    assert_true(!entry->transactional && !entry->run.plain);
    assert_true(entry->retry.max_backoff_ms == 1 && entry->retry.on_count == 0);
    spec_free(spec);
}

static void parameters_arrive_exactly_as_written(void **state)
{
    (void)state;
#define VALUES                                                                                     \
    "[19.90, 9223372036854775808, 1234567890123456789012345678901234567890, -1E400, "              \
    "null, '', 'true', '\\u00e9\\n', true, false, [ 1.0, ' ' ], {'b': {'$result': 1}, 'a': 2}]"
    const char *expected = "n19.90|n9223372036854775808|n1234567890123456789012345678901234567890|"
                           "n-1E400|0|s|strue|sé\n|btrue|bfalse|j[1.0,\" \"]|"
                           "j{\"b\":{\"$result\":1},\"a\":2}|";
    struct spec *spec = document_accept("{'key':'k','jobs':[{'sql':'x','params':" VALUES "},"
                                        "{'sql':'x','each':[" VALUES "," VALUES "]}]}");
    assert_int_equal(spec->job_count, 3);
    for (uint32_t job = 0; job < 3; job++) {
        expect_params(spec, job, STEP_DO, expected);
    }
    spec_free(spec);
}

static void a_range_is_clamped_and_does_not_overflow(void **state)
{
    (void)state;
    struct spec *spec = document_accept(
        "{'key':'k','jobs':[{'sql':'x','range':{'from':1,'to':25,'step':10}},"
        "{'sql':'x','range':{'from':-9223372036854775808,'to':9223372036854775807,"
        "'step':9223372036854775807}},{'sql':'x','range':{'from':5,'to':5,'step':9}}]}");
    assert_int_equal(spec->job_count, 7);
    expect_params(spec, 0, STEP_DO, "n1|n10|");
    expect_params(spec, 2, STEP_DO, "n21|n25|");
    expect_params(spec, 3, STEP_DO, "n-9223372036854775808|n-2|");
    expect_params(spec, 4, STEP_DO, "n-1|n9223372036854775805|");
    expect_params(spec, 5, STEP_DO, "n9223372036854775806|n9223372036854775807|");
    expect_params(spec, 6, STEP_DO, "n5|n5|");
    spec_free(spec);
}

static void jobs_are_numbered_by_entry_then_target_then_row(void **state)
{
    (void)state;
    struct spec *spec = document_accept(
        "{'key':'k','jobs':[{'sql':'x','each':[]},{'sql':'x','each':[[1],['a']],'key':'{x}:{1}{',"
        "'targets':['other','tenant_*','tenant_a']},{'sql':'x','each':[]},"
        "{'sql':'x','key':'{1}','target':'other'},{'sql':'x','each':[]}]}");
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer found = {0};
    for (uint32_t job = 0; job < spec->job_count; job++) {
        buffer_add_format(&found, "%td %s %s,", spec_entry_of(spec, job) - spec->entries,
                          spec->targets[spec_target_of(spec, job)],
                          spec_job_key(spec, job, &arena));
    }
    assert_string_equal(found.data,
                        "1 other {x}:1{,1 other {x}:a{,1 tenant_a {x}:1{,"
                        "1 tenant_a {x}:a{,1 tenant_b {x}:1{,1 tenant_b {x}:a{,3 other {1},");
    assert_int_equal(spec->target_count, 4);
    spec_free(spec);
}

static void references_find_their_job_and_column(void **state)
{
    (void)state;
    struct spec *spec = document_accept(
        "{'key':'k','jobs':[{'name':'use','sql':'x','after':['a.sql','a','a'],"
        "'each':[[1,{'$result':'a.sql.id'}],[2,{'$result':'a.x.y'}]],"
        "'undo':{'call':'charge','params':[{'$param':2},{'$param':1},{'$result':'id'},"
        "{'$result':'use.id'},{'$result':'a.id'}]}},"
        "{'name':'a','sql':'x','undo':{'sql':'x','params':[{'$result':'id'}]}},"
        "{'name':'a.sql','sql':'x'}]}");
    assert_int_equal(spec->entries[0].after_count, 2);
    assert_true(spec->entries[0].uses_results && !spec->entries[1].uses_results);
    assert_true(spec->entries[0].undo->plain);
    expect_params(spec, 0, STEP_DO, "n1|r3:id|");
    expect_params(spec, 1, STEP_UNDO, "r2:x.y|n2|r1:id|r1:id|r2:id|");
    spec_free(spec);
}

static void rows_take_little_more_room_than_their_json(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer text = {0};
    buffer_add_string(&text, "{'key':'k','jobs':[{'sql':'x','key':'{1}','each':[");
    for (int i = 0; i < 50000; i++) {
        buffer_add_format(&text, "%s[%d,'row']", i == 0 ? "" : ",", i);
    }
    buffer_add_string(&text, "]}]}");
    struct spec *spec = document_accept(text.data);
    assert_in_range(spec->arena.size, 1, text.length * 4 / 3);
    expect_params(spec, 49999, STEP_DO, "n49999|srow|");
    spec_free(spec);
}

static void a_stored_group_comes_back_without_the_catalog(void **state)
{
    (void)state;
    CLEANUP(memory_release)
    char *group =
        document_text("{'key':'k','jobs':[{'call':'charge','each':[[1],[2]],'targets':['tenant_?'],"
                      "'undo':{'call':'vacuum'}},{'sql':'SELECT 1','target':'tenant_b'}]}");
    CLEANUP(memory_release)
    char *expected =
        document_text("{'entries':[{'first_job':0,'row_count':2,'targets':['tenant_a','tenant_b'],"
                      "'sql':'INSERT INTO charges VALUES ($1)','undo_sql':'VACUUM'},"
                      "{'first_job':4,'row_count':1,'targets':['tenant_b']}]}");
    struct error error;
    struct spec *specs[] = {document_accept(group),
                            spec_from_stored(json_trusted(group), json_trusted(expected), &error)};
    assert_non_null(specs[1]);
    assert_memory_equal(specs[0]->fingerprint, specs[1]->fingerprint, SPEC_FINGERPRINT_SIZE);
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        CLEANUP(buffer_free) struct buffer bindings = {0};
        spec_bindings_to_json(specs[i], &bindings);
        assert_string_equal(bindings.data, expected);
        assert_true(specs[i]->entries[0].run.plain && !specs[i]->entries[0].undo->plain);
        assert_true(specs[i]->job_count == 5 && specs[i]->target_count == 2);
        spec_free(specs[i]);
    }
}

static void bindings_that_do_not_fit_are_not_run(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "{}",
        "{'entries':[{'first_job':0,'row_count':1,'targets':['t']}]}",
        "{'entries':[{'first_job':0,'row_count':1,'targets':[],'sql':'x'}]}",
        "{'entries':[{'first_job':0,'row_count':2,'targets':['t'],'sql':'x'}]}",
        "{'entries':[{'first_job':1,'row_count':1,'targets':['t'],'sql':'x'}]}",
        "{'entries':[{'first_job':0,'row_count':1,'targets':['t'],'sql':'x'},{}]}",
    };
    struct json group = json_trusted("{\"key\":\"k\",\"jobs\":[{\"call\":\"c\"}]}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(memory_release) char *bindings = document_text(cases[i]);
        struct error error;
        assert_null(spec_from_stored(group, json_trusted(bindings), &error));
        assert_int_equal(error.code, ERROR_INTERNAL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_absent_or_null_member_means_its_default),
        cmocka_unit_test(every_group_field_is_read),
        cmocka_unit_test(a_jobs_options_are_read),
        cmocka_unit_test(parameters_arrive_exactly_as_written),
        cmocka_unit_test(a_range_is_clamped_and_does_not_overflow),
        cmocka_unit_test(jobs_are_numbered_by_entry_then_target_then_row),
        cmocka_unit_test(references_find_their_job_and_column),
        cmocka_unit_test(rows_take_little_more_room_than_their_json),
        cmocka_unit_test(a_stored_group_comes_back_without_the_catalog),
        cmocka_unit_test(bindings_that_do_not_fit_are_not_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
