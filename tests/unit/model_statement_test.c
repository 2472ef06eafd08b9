#include "base/memory.h"
#include "model/statement.h"
#include "support/unit.h"

static void expect_refusal(const char *sql, const char *cause)
{
    bool plain = false;
    struct error error = {0};
    if (statement_check(sql, &plain, &error)) {
        fail_msg("%s was passed", sql);
    }
    assert_contains(error.message, cause);
}

static void transaction_control_is_found_behind_any_filler(void **state)
{
    (void)state;
    static const char *const fillers[] = {
        "", " \t\r\n", "\f\v", ";;", "-- c\n", "-- c\r", "/* a /* b */ SELECT */", "/**/;--\n",
    };
    static const char *const statements[] = {
        "ABORT",
        "begin",
        "Commit;",
        "COMMIT/**/AND CHAIN",
        "END",
        "ROLLBACK TO s",
        "START TRANSACTION",
        "SAVEPOINT\"s\"",
        "RELEASE s",
        "PREPARE TRANSACTION 'x'",
        "SET TRANSACTION READ ONLY",
        "set local /* */ transaction snapshot '1'",
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
        "SET LOCAL SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
    };
    for (size_t f = 0; f < COUNT_OF(fillers); f++) {
        for (size_t s = 0; s < COUNT_OF(statements); s++) {
            CLEANUP(memory_release) char *sql = memory_format("%s%s", fillers[f], statements[s]);
            expect_refusal(sql, "controls the transaction");
        }
        expect_refusal(fillers[f], "empty");
    }
    expect_refusal("/* SELECT 1", "empty");
}

static void what_reaches_the_session_or_the_client_is_refused(void **state)
{
    (void)state;
    expect_refusal("EXECUTE s", "prepared statements");
    expect_refusal("DEALLOCATE ALL", "prepared statements");
    expect_refusal("DISCARD ALL", "resets the session");
    expect_refusal("COPY(SELECT 1) TO STDOUT", "\"each\"");
}

static void other_statements_pass_and_queries_are_plain(void **state)
{
    (void)state;
    static const struct {
        const char *sql;
        bool plain;
    } cases[] = {
        {"select'COMMIT'", true},
        {"/* COMMIT */ INSERT INTO t DEFAULT VALUES", true},
        {"(SELECT 1) UNION SELECT 2", true},
        {"WITH x AS (SELECT) TABLE x", true},
        {"VALUES(1)", true},
        {"DO $$ BEGIN END $$", false},
        {"CALL p()", false},
        {"SET LOCAL work_mem = '1GB'", false},
        {"VACUUM", false},
        {"commit_now", false},
        {"selected", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bool plain = !cases[i].plain;
        struct error error;
        assert_true(statement_check(cases[i].sql, &plain, &error));
        assert_int_equal(plain, cases[i].plain);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transaction_control_is_found_behind_any_filler),
        cmocka_unit_test(what_reaches_the_session_or_the_client_is_refused),
        cmocka_unit_test(other_statements_pass_and_queries_are_plain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
