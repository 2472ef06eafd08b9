#include "base/memory.h"
#include "protocol/report_json.h"
#include "support/document.h"
#include "support/unit.h"

static const char group[] =
    "{'key':'k','correlation_id':'req','jobs':[{'name':'a','sql':'x','undo':{'sql':'y'},"
    "'params':[19.90,'é\\n',null,true,{'b': [1]}]},"
    "{'sql':'x','after':['a'],'key':'j{1}','target':'other','each':[[7,{'$result':'a.id'}]]}]}";

static void expect_job(uint32_t index, struct job_status status, const struct detail *run,
                       const struct detail *undo, const char *members)
{
    struct spec *spec = document_accept(group);
    CLEANUP(memory_release) char *expected = document_text(members);
    CLEANUP(buffer_free) struct buffer out = {0};
    report_put_job(&out, spec, index, &status, run, undo);
    assert_contains(out.data, expected);
    spec_free(spec);
}

static void a_waiting_job_has_every_member(void **state)
{
    (void)state;
    expect_job(1, (struct job_status){0}, NULL, NULL,
               "'index':1,'name':null,'correlation_id':'req/1','target':'other','job_key':'j7',"
               "'params':[7,{'$result':'a.id'}],'state':'waiting','effect':'none','attempts':0,"
               "'cancel_requested':false,'replayed':false,'revision':null,'started_at':null,"
               "'ended_at':null,'result':null,'notices':[],'error':null,'undo':null");
}

static void a_fulfilled_job_shows_its_result_and_its_failed_undo(void **state)
{
    (void)state;
    struct job_status status = {JOB_FULFILLED,    EFFECT_APPLIED,
                                .attempts = 2,    .cancel_requested = true,
                                .undo_due = true, .undo_state = JOB_REJECTED};
    struct detail run = {.started_at_us = 1,
                         .ended_at_us = 2,
                         .revision = 3,
                         .command = "INSERT",
                         .row_count = 1,
                         .columns = "[\"id\",[\"bigint\"]]",
                         .rows = "[[\"88\"]]"};
    struct detail undo = {
        .failure = FAILURE_SQL, .sqlstate = "P0001", .message = "no", .hint = "h"};
    expect_job(
        0, status, &run, &undo,
        "'params':[19.90,'é\\n',null,true,{'b':[1]}],'state':'fulfilled','effect':'applied',"
        "'attempts':2,'cancel_requested':true,'replayed':false,'revision':3,"
        "'started_at':'1970-01-01T00:00:00.000001Z','ended_at':'1970-01-01T00:00:00.000002Z',"
        "'result':{'command':'INSERT','row_count':1,'columns':['id'],"
        "'column_types':['bigint'],'rows':[['88']],"
        "'truncated':false},'notices':[],'error':null,'undo':{'state':'rejected','error':"
        "{'code':'sql','sqlstate':'P0001','message':'no','detail':null,'hint':'h'}}");
}

static void a_command_without_a_count_has_a_null_row_count(void **state)
{
    (void)state;
    struct detail run = {.command = "VACUUM", .row_count = -1};
    expect_job(0, (struct job_status){JOB_FULFILLED}, &run, NULL,
               "'result':{'command':'VACUUM','row_count':null,'columns':[],"
               "'column_types':[],'rows':[],");
}

static void a_rejected_job_has_no_result_and_a_message_cut_mid_character_stays_valid(void **state)
{
    (void)state;
    struct detail run = {.command = "INSERT", .failure = FAILURE_TIMEOUT, .message = "caf\xc3"};
    expect_job(0, (struct job_status){JOB_REJECTED}, &run, NULL,
               "'result':null,'notices':[],'error':{'code':'timeout','sqlstate':null,"
               "'message':'caf\xef\xbf\xbd',");
}

static void counts_are_written_under_their_names(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer out = {0};
    CLEANUP(memory_release)
    char *expected = document_text(
        "{'total':1,'waiting':2,'running':3,'fulfilled':4,'rejected':5,'cancelled':6,'applied':7,"
        "'undone':8,'unknown':9}");
    report_put_counts(&out, NULL, &(struct counts){1, 2, 3, 4, 5, 6, 7, 8, 9});
    assert_string_equal(out.data, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_waiting_job_has_every_member),
        cmocka_unit_test(a_fulfilled_job_shows_its_result_and_its_failed_undo),
        cmocka_unit_test(a_command_without_a_count_has_a_null_row_count),
        cmocka_unit_test(a_rejected_job_has_no_result_and_a_message_cut_mid_character_stays_valid),
        cmocka_unit_test(counts_are_written_under_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
