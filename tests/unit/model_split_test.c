#include "base/buffer.h"
#include "base/memory.h"
#include "model/assignment.h"
#include "model/split.h"
#include "support/unit.h"

/* Each piece as LINE:TEXT, with a letter if it is no statement and with a COPY's rows. */
static void expect_pieces(const char *text, const char *expected)
{
    static const char *const letters[] = {"", "C ", "U ", "D ", "O ", "G "};
    CLEANUP(buffer_free) struct buffer out = {0};
    struct splitter splitter = splitter_of(text, 1, false);
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        buffer_add_format(&out, "%s%s%zu:%.*s", out.length ? "|" : "", letters[piece.kind],
                          piece.line, (int)piece.length, piece.text);
        if (piece.rows) {
            buffer_add_format(&out, "<%.*s>", (int)piece.rows_length, piece.rows);
        }
    }
    assert_string_equal(buffer_text(&out), expected);
}

static void expect_whole(const char *statement)
{
    CLEANUP(memory_release) char *text = memory_format("%s; next", statement);
    struct splitter splitter = splitter_of(text, 1, false);
    struct piece piece;
    assert_true(splitter_next(&splitter, &piece));
    if (piece.length != strlen(statement)) {
        fail_msg("%s was cut as %.*s", statement, (int)piece.length, piece.text);
    }
}

static void a_semicolon_ends_a_statement_only_in_the_open(void **state)
{
    (void)state;
    static const char *const statements[] = {
        "SELECT 'a;''b\\'",
        "SELECT E'a\\';b', e'\\\\'",
        "SELECT E'a' -- ;\n '\\';'",
        "SELECT tone'\\'",
        "SELECT U&';\\', B';', X';', N';'",
        "SELECT \"a;\"\"b\", U&\";\"",
        "SELECT $$;$$, $a$ $$; $b$ $A$ $a$, $é$;$é$",
        "SELECT a$b$, $1$$;$$",
        "SELECT /* ; /* ; */ ; */ 1 -- ;\n + 1",
        "SELECT 1 +-- ;\r 1 */* ; */ 2",
        "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)",
        "SELECT 1)",
        "CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE WHEN a THEN b END; SELECT 1 AS end; END",
        "create or replace procedure p() begin /**/ atomic end",
        "CREATE FUNCTION begin(begin atomic) RETURN CASE WHEN a THEN b END",
        "CREATE VIEW v AS SELECT begin atomic",
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        expect_whole(statements[i]);
    }
}

static void pieces_know_their_lines(void **state)
{
    (void)state;
    expect_pieces(";; -- a\n\na;b\n;\n/*+ hint\n*/ c -- d\n", "3:a|3:b|6:/*+ hint\n*/ c");
    expect_pieces("\\restrict k\r\n'\n';\n\\i x; y", "C 1:\\restrict k|2:'\n'|C 4:\\i x; y");
    expect_pieces("/* only */ -- comments", "");
}

static void strings_are_read_as_the_text_has_set(void **state)
{
    (void)state;
    expect_pieces(
        "SET standard_conforming_strings = off;'\\';';B'\\';RESET ALL;'\\';a",
        "1:SET standard_conforming_strings = off|1:'\\';'|1:B'\\'|1:RESET ALL|1:'\\'|1:a");
}

static void rows_of_a_copy_are_not_sql(void **state)
{
    (void)state;
    expect_pieces("COPY t FROM stdin; -- c\n';\n\\.x\n-- +goose Down\n\\.\r\na",
                  "1:COPY t FROM stdin<';\n\\.x\n-- +goose Down\n>|6:a");
    expect_pieces("copy s.to (\"from\") from STDOUT;\n\\.", "1:copy s.to (\"from\") from STDOUT<>");
    expect_pieces("COPY (SELECT FROM stdin) TO 'f';\na", "1:COPY (SELECT FROM stdin) TO 'f'|2:a");
    expect_pieces("COPY t FROM stdin;\n1\n", "1:COPY t FROM stdin");
    expect_pieces("COPY t FROM stdin; a;\n1\n\\.\nb", "1:COPY t FROM stdin|4:b");
}

static void a_marker_is_a_comment_that_begins_its_line(void **state)
{
    (void)state;
    expect_pieces(
        "--+goose up\na\n  -- migrate:down x\nb; -- +migrate Down\n$$\n-- +goose Down\n$$",
        "U 1:--+goose up|2:a|D 3:-- migrate:down x|4:b|5:$$\n-- +goose Down\n$$");
    expect_pieces("-- +goose Download\n-- Down migration: none\n-- Down Migration \n",
                  "O 3:-- Down Migration ");
}

static void settings_are_read_as_set_config_takes_them(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"SET Lock_Timeout TO '2s'", "lock_timeout=2s"},
        {"SET SESSION a.\"B\" = -1.5", "a.B=-1.5"},
        {"SET LOCAL role.x = ON", "local role.x=on"},
        {"SET search_path = App, \"$user\", 'a,\"b', ''",
         "search_path=app, \"$user\", \"a,\"\"b\", \"\""},
        {"SET DateStyle = ISO, 'DMY'", "datestyle=iso, DMY"},
        {"SET TIME ZONE 'UTC'", "timezone=UTC"},
        {"SET TIME ZONE LOCAL", "timezone"},
        {"SET SESSION AUTHORIZATION 'it''s'", "session_authorization=it's"},
        {"SET ROLE NONE", "role=none"},
        {"SET work_mem TO DEFAULT", "work_mem"},
        {"RESET SESSION AUTHORIZATION", "session_authorization"},
        {"RESET ALL", "*"},
        {"SELECT pg_catalog.set_config('search_path', '', false)", "search_path="},
        {"select set_config('a.b', 'c', true)", "local a.b=c"},
        {"SET a.b = E'c'", "a.b?"},
        {"SET a.b = 'c\\'", "a.b?"},
        {"SET TIME ZONE INTERVAL '1' HOUR", "timezone?"},
        {"SET CONSTRAINTS ALL DEFERRED", ""},
        {"SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY", ""},
        {"SELECT set_config('a.b', c, false)", ""},
        {"SELECT set_config('a.b', 'c', false), f()", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(arena_free) struct arena arena = {0};
        struct assignment set;
        const char *found = "";
        if (assignment_read((struct lexer){cases[i][0]}, &arena, &set)) {
            found = arena_format(&arena, "%s%s%s%s%s", set.local ? "local " : "",
                                 set.name ? set.name : "*", set.value ? "=" : "",
                                 set.value ? set.value : "", set.unreadable ? "?" : "");
        }
        assert_string_equal(found, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_semicolon_ends_a_statement_only_in_the_open),
        cmocka_unit_test(pieces_know_their_lines),
        cmocka_unit_test(strings_are_read_as_the_text_has_set),
        cmocka_unit_test(rows_of_a_copy_are_not_sql),
        cmocka_unit_test(a_marker_is_a_comment_that_begins_its_line),
        cmocka_unit_test(settings_are_read_as_set_config_takes_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
