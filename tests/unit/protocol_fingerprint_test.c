#include "base/crypto.h"
#include "base/memory.h"
#include "protocol/fingerprint.h"
#include "support/document.h"
#include "support/unit.h"

#define JOBS(members, entries) "{'key':'k'," members "'jobs':[" entries "]}"
#define JOB(members) JOBS("", "{'sql':'x'," members "}")
#define CHANGE(members) JOBS("", "{'sql':'DELETE WHERE {chunk}'," members "}")
#define DATES(to, step, more)                                                                      \
    JOB("'range':{'from':'2025-01-01','to':'" to "','step':'" step "'" more "}")
#define THIRD(members)                                                                             \
    JOBS("", "{'sql':'x','name':'a'},{'sql':'x','name':'b'},{'sql':'x'," members "}")

struct hex {
    char text[2 * SPEC_FINGERPRINT_SIZE + 1];
};

static struct hex fingerprint_of(const char *document)
{
    struct hex hex;
    struct spec *spec = document_accept(document);
    sodium_bin2hex(hex.text, sizeof hex.text, spec->fingerprint, SPEC_FINGERPRINT_SIZE);
    spec_free(spec);
    return hex;
}

/* Stored groups have these fingerprints: a change here turns their replays into conflicts. */
static void version_two_is_pinned(void **state)
{
    (void)state;
    static const char *const vectors[][2] = {
        {"{'key':'k','jobs':[]}",
         "02fe8bb01f7c5a61f85f536ecf16f063471fd86b3f2518d958f94bd3c2e37d70d4"},
        {"{'key':'k','atomic':true,'jobs':[{'sql':'SELECT 1'},{'script':'SELECT 1; SELECT 2'}]}",
         "02f22b8a99b942fe4b21844b5eb29bfb2980671f9a071292b3d7ab877969d067c9"},
        {"{'key':'k','jobs':[{'name':'a','call':'charge','params':[19.90,'é',null,true,{'é':[1e3,"
         "false],'b':{},'ab':null}],'undo':{'sql':'y','params':[{'$result':'a.id'},{'$param':2}]}},"
         "{'sql':'z','after':['a'],'each':[[1,{'$result':'a.id'}],['two',null]],'key':'j:{1}','"
         "targets':['tenant_*','other']}]}",
         "0203d78b0d45910e6edd1b3cefbf02bb10813d52b4324155d66b16c2384ac49ec5"},
        {"{'key':'k','mode':'any','on_verdict':'continue','jobs':[{'sql':'x','range':{'from':-5,'"
         "to':9000000000,'step':4294967296},'transactional':false,'target':'other'}]}",
         "029e9a503e4976999ab582eef9e6244e78e927d38320f25c1950cdb00e25cf8dfa"},
        {JOB("'settings':{'TimeZone':'UTC','jit':false,'role':'r'}"),
         "022fc223440aa757066d16911cb0ffac5fd31b130ad950cc5b75311a4304d59c0d"},
        {DATES("2026-01-01", "1mo", ""),
         "0209f127d9ed43e8135de92b6605a7008e88c0d67459ebcbc43fb2665af777ce75"},
        {DATES("2026-01-01", "6h", ",'time_zone':'Europe/Berlin'"),
         "025efee1f4b0a137e1fdd7a8fa4ade619ed20c67680e77bc9cb370e3cbd2642273"},
        {JOB("'query':'SELECT 1'"),
         "023cf0998cfe303b21cc9d042437aa46f7d79fa0c2443b968e4b81b30d3a40a094"},
        {CHANGE("'table':{'name':'t'}"),
         "02d85f797e1ed95c28704dd0709fcd58a3b33b672d278821c0cc43ae0cb7fec25f"},
        {CHANGE("'table':{'name':'s.t','by':'a, b'},'params':[1]"),
         "029079e1451b114008e916b509bca6e45515997fbb48b92b1e3f666ee6a184f77f"},
        {CHANGE("'repeat':{}"),
         "02a0eff7a50855821f2d7435cf4fabfcf1847705b20cabe3950d9db536e610cd54"},
    };
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        struct hex found = fingerprint_of(vectors[i][0]);
        assert_string_equal(found.text, vectors[i][1]);
    }
}

/* Stored job keys have these digests. */
static void the_parts_of_a_job_key_are_pinned(void **state)
{
    (void)state;
    char hex[2 * sizeof(struct part_digest) + 1];
    struct spec *spec = document_accept(JOB("'params':[1],'settings':{'role':'r'}"));
    struct part_digest statement = fingerprint_part(spec->entries, PART_STATEMENT);
    struct part_digest settings = fingerprint_part(spec->entries, PART_SETTINGS);
    spec_free(spec);
    assert_string_equal(sodium_bin2hex(hex, sizeof hex, statement.bytes, sizeof statement),
                        "5e061dbe6a78f5dbfa84e9ded1df65e447d34a69");
    assert_string_equal(sodium_bin2hex(hex, sizeof hex, settings.bytes, sizeof settings),
                        "a9b01c0140c0421fc941082a76b5dadbc28d2adf");
}

static void spelling_and_scheduling_are_not_work(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {JOBS("", "{'sql':'x'}"),
         " { 'jobs' : [ {'target':'default', 'params':[], 'after':[], 'transactional':true, "
         "'s\\u0071l':'\\u0078'} ], 'key':'other', 'mode':'all', 'on_verdict':'cancel', "
         "'atomic':false}"},
        {JOBS("", "{'sql':'x'}"), JOB("'targets':['default'],'undo':null,'name':'n'")},
        {JOB("'each':[[1]]"),
         JOBS("'correlation_id':'c','deadline':'1s','signals':['s'],'concurrency':1,'rate':2,"
              "'hold_while':'x','max_failures':1,'undo_on':'request','queue':'q','priority':1,"
              "'run_at':'2030-01-01T00:00:00Z','retain':'1d',",
              "{'sql':'x','each':[[1]],'batch':9,'timeout':'1s','retry':{'attempts':1},"
              "'isolation':'serializable','read_only':true,'settings':{'Lock_Timeout':1,'work_mem':"
              "1}}")},
        {JOB("'settings':{'a.b':1,'TimeZone':'UTC'}"),
         JOB("'settings':{'timezone':'CET','TIMEZONE':'UTC','jit':false,'A.b':'1'}")},
        {JOB("'params':[{'a':[{'x':1,'é':'/'}],'b':2}]"),
         JOB("'params':[{'\\u0062':2, 'a':[ {'\\u00e9':'\\/','x':1} ]}]")},
        {THIRD("'after':['a','b']"), THIRD("'after':['b','a','b']")},
        {CHANGE("'table':{'name':'t'}"),
         JOBS("'max_wal_rate':'1MB',",
              "{'sql':'DELETE WHERE {chunk}','table':{'name':'t','chunk':5},'expect_rows':5}")},
        {CHANGE("'repeat':{}"), CHANGE("'repeat':{'max_passes':5}")},
        {DATES("2026-01-01", "1d", ""), DATES("2026-01-01", "01d", "")},
        {THIRD("'after':['a'],'params':[{'$result':'a.id'}]"),
         JOBS("", "{'sql':'x','name':'z'},{'sql':'x'},{'sql':'x','after':['z'],'params':[{'$result'"
                  ":'z.id'}]}")},
        {JOB("'undo':{'sql':'y','params':[{'$result':'id'}]}"),
         JOB("'name':'a','undo':{'sql':'y','params':[{'$result':'a.id'}]}")},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct hex first = fingerprint_of(pairs[i][0]);
        struct hex second = fingerprint_of(pairs[i][1]);
        assert_string_equal(first.text, second.text);
    }
}

static void every_difference_in_the_work_shows(void **state)
{
    (void)state;
    static const char *const groups[] = {
        JOBS("", ""),
        JOBS("", "{'sql':'x'}"),
        JOBS("'mode':'any',", "{'sql':'x'}"),
        JOBS("'on_verdict':'continue',", "{'sql':'x'}"),
        JOBS("'atomic':true,", "{'sql':'x'}"),
        JOBS("", "{'sql':'x '}"),
        JOBS("", "{'sql':'charge'}"),
        JOBS("", "{'script':'charge'}"),
        JOBS("", "{'call':'charge'}"),
        JOBS("", "{'sql':'x'},{'sql':'y'}"),
        JOBS("", "{'sql':'y'},{'sql':'x'}"),
        JOB("'params':[19.90]"),
        JOB("'params':[19.9]"),
        JOB("'params':['19.9']"),
        JOB("'params':[null]"),
        JOB("'params':['']"),
        JOB("'params':[true]"),
        JOB("'params':[false]"),
        JOB("'params':['ab','c']"),
        JOB("'params':['a','bc']"),
        JOB("'params':[[[1],2]]"),
        JOB("'params':[[[1,2]]]"),
        JOB("'params':[[[2,1]]]"),
        JOB("'params':[['a',1]]"),
        JOB("'params':[{'a':1}]"),
        JOB("'params':[{'b':1}]"),
        JOB("'params':[1,2]"),
        JOB("'each':[[1,2]]"),
        JOB("'each':[[1],[2]]"),
        JOB("'each':[[2],[1]]"),
        JOB("'each':[]"),
        JOB("'each':[[]]"),
        JOB("'range':{'from':1,'to':2,'step':2}"),
        JOB("'range':{'from':0,'to':2,'step':2}"),
        JOB("'range':{'from':1,'to':3,'step':2}"),
        JOB("'range':{'from':1,'to':2,'step':1}"),
        DATES("2026-01-01", "1d", ""),
        DATES("2026-01-02", "1d", ""),
        DATES("2026-01-01", "24h", ""),
        DATES("2026-01-01", "1d", ",'time_zone':'UTC'"),
        DATES("2026-01-01", "1d", ",'time_zone':'Europe/Berlin'"),
        JOB("'range':{'from':'2025-01-02','to':'2026-01-01','step':'1d'}"),
        JOB("'query':'SELECT 1'"),
        JOB("'query':'SELECT 2'"),
        CHANGE("'params':[]"),
        CHANGE("'repeat':{}"),
        CHANGE("'repeat':{},'params':[1]"),
        CHANGE("'table':{'name':'t'}"),
        CHANGE("'table':{'name':'t'},'params':[1]"),
        CHANGE("'table':{'name':'ta'}"),
        CHANGE("'table':{'name':'t','by':'a'}"),
        JOB("'key':'a'"),
        JOB("'key':'b'"),
        JOB("'undo':{'sql':'x'}"),
        JOB("'undo':{'sql':'y'}"),
        JOB("'undo':{'sql':'x','params':[1]}"),
        JOB("'params':[1,2],'undo':{'sql':'x','params':[{'$param':1}]}"),
        JOB("'params':[1,2],'undo':{'sql':'x','params':[{'$param':2}]}"),
        JOB("'target':'other'"),
        JOB("'targets':['tenant_*']"),
        JOB("'targets':['tenant_a','tenant_b']"),
        JOB("'targets':['tenant_b','tenant_a']"),
        JOB("'transactional':false"),
        JOB("'settings':{'search_path':'a'}"),
        JOB("'settings':{'search_path':'b'}"),
        JOB("'settings':{'role':'b'}"),
        JOB("'settings':{'role':'b','search_path':'a'}"),
        JOB("'settings':{'app.work_mem':'b'}"),
        THIRD("'after':[]"),
        THIRD("'after':['a']"),
        THIRD("'after':['b']"),
        THIRD("'after':['a','b'],'params':[{'$result':'a.id'}]"),
        THIRD("'after':['a','b'],'params':[{'$result':'b.id'}]"),
        THIRD("'after':['a','b'],'params':[{'$result':'b.no'}]"),
    };
    struct hex seen[COUNT_OF(groups)];
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        seen[i] = fingerprint_of(groups[i]);
        for (size_t other = 0; other < i; other++) {
            if (strcmp(seen[i].text, seen[other].text) == 0) {
                fail_msg("%s is the same work as %s", groups[i], groups[other]);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_two_is_pinned),
        cmocka_unit_test(the_parts_of_a_job_key_are_pinned),
        cmocka_unit_test(spelling_and_scheduling_are_not_work),
        cmocka_unit_test(every_difference_in_the_work_shows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
