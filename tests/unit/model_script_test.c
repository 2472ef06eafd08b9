#include "base/buffer.h"
#include "base/memory.h"
#include "model/script.h"
#include "support/unit.h"

static struct entry entry_of(const char *text)
{
    struct entry entry = {.run = {.sql = text, .script = true}, .line = 1};
    script_apply_begin(&entry);
    return entry;
}

/* The statements that are sent, and !LINE for each problem. */
static void expect_reading(const char *text, const char *expected)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    struct entry entry = entry_of(text);
    CLEANUP(script_free) struct script script = script_of(&entry);
    struct piece piece;
    struct error problem;
    for (enum script_finding finding; (finding = script_next(&script, &piece, &problem));) {
        buffer_add_string(&out, out.length ? "|" : "");
        if (finding == SCRIPT_PROBLEM) {
            buffer_add_format(&out, "!%zu", piece.line);
        } else {
            buffer_add(&out, piece.text, piece.length);
        }
    }
    assert_string_equal(buffer_text(&out), expected);
}

static void an_outer_pair_is_the_jobs_own_transaction(void **state)
{
    (void)state;
    expect_reading("BEGIN; a; COMMIT", "a");
    expect_reading("SET x = 1; START TRANSACTION; a; END WORK; RESET x;", "SET x = 1|a");
    assert_int_equal(entry_of("SET x = 1; BEGIN WORK ISOLATION LEVEL SERIALIZABLE; END").isolation,
                     ISOLATION_SERIALIZABLE);
    struct entry entry = entry_of("SET TRANSACTION READ ONLY, ISOLATION LEVEL REPEATABLE READ; a");
    assert_true(entry.read_only && entry.isolation == ISOLATION_REPEATABLE_READ);
}

static void other_transaction_control_is_a_problem(void **state)
{
    (void)state;
    expect_reading("BEGIN;\na;\nCOMMIT;\nBEGIN;\nb;\nCOMMIT", "a|!3|!4|b|!6");
    expect_reading("BEGIN;\na", "a|!1");
    expect_reading("BEGIN;\nBEGIN;\nCOMMIT AND CHAIN", "!2|!3");
    expect_reading("BEGIN\nDELETE FROM t;\nCOMMIT", "!1");
    expect_reading("BEGIN;\nROLLBACK", "!2");
    expect_reading("BEGIN;\nCOMMIT;\nSET a = b DELETE FROM t", "!2|SET a = b DELETE FROM t");
    expect_reading("a;\nSET TRANSACTION READ ONLY;\nABORT;\nPREPARE TRANSACTION 'x';\n"
                   "COMMIT PREPARED 'x';\nSET transaction_read_only = off",
                   "a|!2|!3|!4|!5|!6");
}

static void a_script_reaches_only_its_own_savepoints(void **state)
{
    (void)state;
    expect_reading("SAVEPOINT A;SAVEPOINT b;ROLLBACK TO \"a\";\nRELEASE b;RELEASE SAVEPOINT a;\n"
                   "ROLLBACK WORK TO SAVEPOINT a;\nSAVEPOINT settle_script",
                   "SAVEPOINT A|SAVEPOINT b|ROLLBACK TO \"a\"|!2|RELEASE SAVEPOINT a|!3|!4");
}

static void what_is_psqls_is_passed_over_or_a_problem(void **state)
{
    (void)state;
    expect_reading("\\restrict a1\n\\set  ON_ERROR_STOP on \r\na;\\unrestrict a1", "a");
    expect_reading("\\set ON_ERROR_STOP 1 \\i x\n\\set ON_ERROR_STOPS\n\\restrict a; b\n\\c x",
                   "!1|!2|!3|!4");
    expect_reading("a\n\\gset\n;b :c;\nd[1:e]::f;JSON_OBJECT('a':'b');\n'",
                   "!2|!3|d[1:e]::f|JSON_OBJECT('a':'b')|!5");
    expect_reading("COPY t TO STDOUT;\nCOPY t FROM stdin;\n1", "!1|!2");
    expect_reading("SET NAMES 'LATIN1';\nCOPY t FROM 'f';\nCOPY t TO 'f' (ENCODING 'LATIN1')",
                   "SET NAMES 'LATIN1'|!2|COPY t TO 'f' (ENCODING 'LATIN1')");
}

static void both_halves_of_a_migration_are_a_problem(void **state)
{
    (void)state;
    expect_reading("-- +goose Up\na;\n-- +goose Down\nb", "a|!4");
    expect_reading("a;\n---- create above / drop below ----\nb", "a|!3");
    expect_reading("-- Down Migration\nb", "b");
}

static void a_check_names_every_line(void **state)
{
    (void)state;
    struct error error;
    struct entry entry = entry_of("\\i a\nb;\nCOMMIT;\n\\q");
    entry.line = 11;
    assert_false(script_check(&entry, &error));
    assert_contains(error.message, "line 11: \\i is a psql command");
    assert_contains(error.message, "line 13, line 14");

    entry = entry_of("BEGIN ISOLATION LEVEL SERIALIZABLE; COMMIT");
    assert_true(script_check(&entry, &error) && script_gets_its_isolation(&entry));
    entry.isolation = ISOLATION_READ_COMMITTED;
    assert_false(script_gets_its_isolation(&entry));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outer_pair_is_the_jobs_own_transaction),
        cmocka_unit_test(other_transaction_control_is_a_problem),
        cmocka_unit_test(a_script_reaches_only_its_own_savepoints),
        cmocka_unit_test(what_is_psqls_is_passed_over_or_a_problem),
        cmocka_unit_test(both_halves_of_a_migration_are_a_problem),
        cmocka_unit_test(a_check_names_every_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
