#include "base/buffer.h"
#include "base/memory.h"
#include "support/unit.h"
#include "json/read.h"

static struct json checked(const char *text)
{
    struct json value;
    struct error error;
    if (!json_check(text, strlen(text), &value, &error)) {
        fail_msg("%s: %s", text, error.message);
    }
    return value;
}

static void malformed_text_is_refused_with_its_place(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "line 1, column 1"},
        {"  ", "line 1, column 3"},
        {"{\"é\": 1,\r\n  }", "line 2, column 3"},
        {"[\"é\", x]", "line 1, column 7"},
        {"[1, 2", "line 1, column 6"},
        {"[01]", "line 1"},
        {"[1.]", "line 1"},
        {"[NaN]", "line 1"},
        {"{} {}", "column 4"},
        {"{} \"open", "column 4"},
        {"1\"", "column 2"},
        {"[1,\f2]", "column 4"},
        {"/* no */ 1", "line 1"},
        {"\"a\nb\"", "not valid JSON"},
        {"\"\\x\"", "line 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct json value;
        struct error error;
        assert_false(json_check(cases[i][0], strlen(cases[i][0]), &value, &error));
        assert_int_equal(error.code, ERROR_INVALID);
        assert_contains(error.message, cases[i][1]);
    }
}

static void a_byte_order_mark_and_line_ends_are_not_part_of_the_value(void **state)
{
    (void)state;
    struct json value = checked("\xef\xbb\xbf\r\n[1]\r\n");
    assert_int_equal(value.length, 3);
    assert_memory_equal(value.text, "[1]", 3);
}

static void nesting_stops_after_sixty_four_levels(void **state)
{
    (void)state;
    char text[2 * (JSON_DEPTH_MAX + 1)];
    memset(text, '[', sizeof text / 2);
    memset(text + sizeof text / 2, ']', sizeof text / 2);
    struct json value;
    struct error error;
    assert_true(json_check(text + 1, sizeof text - 2, &value, &error));
    assert_true(json_check_content(value, "", &error));
    assert_false(json_check(text, sizeof text, &value, &error));
    assert_int_equal(error.code, ERROR_TOO_LARGE);
}

static void unsafe_content_is_refused_with_its_path(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"a\": [0, [], \"x\\u0000\"]}", "group.a[2]: a NUL"},
        {"{\"a\": {\"b\": 1}, \"c\": \"\\ud800\"}", "group.c: invalid Unicode"},
        {"[\"\\udc00\\ud800\"]", "group[0]: invalid Unicode"},
        {"\"\\ud800\\u0041\"", "group: invalid Unicode"},
        {"{\"a\": \"caf\xe9\"}", "group.a: invalid UTF-8"},
        {"{\"\xed\xa0\x80\": 1}", "group.\\xed\\xa0\\x80: invalid UTF-8"},
        {"[{\"b\": 1, \"c\": {\"b\": 2}, \"b\": 3}]", "group[0].b: repeated member"},
        {"{\"é\": 1, \"\\u00e9\": 2}", "repeated member"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_false(json_check_content(checked(cases[i][0]), "group", &error));
        assert_contains(error.message, cases[i][1]);
    }
}

static void what_only_looks_unsafe_passes(void **state)
{
    (void)state;
    struct error error;
    const char *text = "{\"a\": \"\\\\u0000\", \"b\": \"a\", \"ab\": {\"a\": \"\\ud83d\\ude00\"}, "
                       "\"\": [{\"a\": 1}, {\"a\": 1}]}";
    assert_true(json_check_content(checked(text), "", &error));
}

static void a_repeat_is_found_in_a_huge_object(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer text = {0};
    for (int i = 0; i < 50000; i++) {
        buffer_add_format(&text, "%c\"m%d\":0", i == 0 ? '{' : ',', i);
    }
    buffer_add_string(&text, ",\"m777\":0}");
    struct error error;
    assert_false(json_check_content(checked(text.data), "", &error));
    assert_string_equal(error.message, "m777: repeated member; give it once");
}

static void brackets_and_quotes_inside_strings_do_not_end_a_value(void **state)
{
    (void)state;
    struct json object =
        checked("{ \"a\" : [\"]\\\"\", \"\\\\\", {\"}\": 1}] , \"\\u0062\":true }");
    assert_int_equal(json_count(object), 2);
    assert_int_equal(json_count(json_member(object, "a")), 3);
    assert_true(json_is_true(json_member(object, "b")));
    assert_int_equal(json_type_of(json_member(object, "}")), JSON_ABSENT);
    assert_int_equal(json_type_of(json_member(checked("[\"a\", 1]"), "a")), JSON_ABSENT);
    assert_int_equal(json_count(json_trusted(" [ ]\n")), 0);
    assert_int_equal(json_count(json_trusted(NULL)), 0);
}

static void every_escape_is_decoded(void **state)
{
    (void)state;
    CLEANUP(arena_free) struct arena arena = {0};
    struct json string =
        checked("\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u0041\\u00E9\\u20ac\\ud83d\\uDE00z\"");
    const char *expected = "\"\\/\b\f\n\r\tAé€\xf0\x9f\x98\x80z";
    assert_string_equal(json_string(string, &arena), expected);
    assert_true(json_is_string(string, expected));
    assert_false(json_is_string(string, "\""));
    assert_false(json_is_string(checked("\"a\\u0000\""), "a"));
    assert_null(json_string(checked("1"), &arena));
}

static void integers_are_exact_or_refused(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t value;
    } whole[] = {
        {"-0", 0},
        {"9223372036854775807", INT64_MAX},
        {"-9223372036854775808", INT64_MIN},
        {"5.0", 5},
        {"1e6", 1000000},
        {"1.25E+2", 125},
        {"1200e-2", 12},
        {"0e999999999999999999", 0},
    };
    static const char *const others[] = {
        "9223372036854775808",
        "-9223372036854775809",
        "18446744073709551616",
        "1e19",
        "1.5",
        "9007199254740993.5",
        "1e-1",
        "1e999999999999999999999",
        "\"1\"",
        "true",
    };
    int64_t value = 0;
    for (size_t i = 0; i < COUNT_OF(whole); i++) {
        assert_true(json_integer(checked(whole[i].text), &value));
        assert_int_equal(value, whole[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_false(json_integer(checked(others[i]), &value));
    }
    double real = 0;
    assert_false(json_double(checked("1e999"), &real));
    assert_true(json_double(checked("-2.5e-1"), &real) && real == -0.25);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(malformed_text_is_refused_with_its_place),
        cmocka_unit_test(a_byte_order_mark_and_line_ends_are_not_part_of_the_value),
        cmocka_unit_test(nesting_stops_after_sixty_four_levels),
        cmocka_unit_test(unsafe_content_is_refused_with_its_path),
        cmocka_unit_test(what_only_looks_unsafe_passes),
        cmocka_unit_test(a_repeat_is_found_in_a_huge_object),
        cmocka_unit_test(brackets_and_quotes_inside_strings_do_not_end_a_value),
        cmocka_unit_test(every_escape_is_decoded),
        cmocka_unit_test(integers_are_exact_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
