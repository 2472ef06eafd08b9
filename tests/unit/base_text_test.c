#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "support/unit.h"

static void only_well_formed_utf8_is_valid(void **state)
{
    (void)state;
    static const char valid[] = "a\xc2\x80\xe0\xa0\x80\xed\x9f\xbf\xf0\x90\x80\x80\xf4\x8f\xbf\xbf";
    static const char *const invalid[] = {
        "a\x80",         "a\xc0\xaf",
        "a\xe0\x9f\xbf", "a\xf0\x8f\xbf\xbf",
        "a\xed\xa0\x80", "a\xf4\x90\x80\x80",
        "a\xe2\x82",     "a\xe9 z",
        "a\xff",         "a\xf8\x88\x80\x80\x80",
    };
    assert_int_equal(text_valid_prefix(valid, strlen(valid)), strlen(valid));
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        assert_int_equal(text_valid_prefix(invalid[i], strlen(invalid[i])), 1);
    }
}

static void control_characters_become_visible(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer out = {0};
    static const char text[] = "é\n\t\x1b[2J\x7f\xc2\x9b\xe2\x80\xae\xe2\x80\xac\xff\0";
    text_add_printable(&out, text, sizeof text - 1);
    assert_string_equal(out.data, "é\\n\\t\\x1b[2J\\x7f\\u009b\\u202e\\u202c\\xff\\x00");
}

static void a_long_message_is_cut_between_characters(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer faces = {0};
    for (int i = 0; i < 300; i++) {
        buffer_add_string(&faces, "\xf0\x9f\x98\x80");
    }
    for (int shift = 0; shift < 4; shift++) {
        struct error error;
        error_set(&error, ERROR_INVALID, "%*s%s", shift, "", faces.data);
        size_t length = strlen(error.message);
        assert_in_range(length, sizeof error.message - 4, sizeof error.message - 1);
        assert_int_equal((length - (size_t)shift) % 4, 0);
        assert_memory_equal(error.message + shift, faces.data, length - (size_t)shift);
    }
}

static void a_prefix_keeps_the_codes_and_mends_bad_bytes(void **state)
{
    (void)state;
    struct error error;
    assert_false(error_set(&error, ERROR_UNAVAILABLE, "caf\xe9"));
    memcpy(error.sqlstate, "57P01", sizeof error.sqlstate);
    assert_false(error_prefix(&error, "job %d: ", 3));
    assert_string_equal(error.message, "job 3: caf\xef\xbf\xbd");
    assert_string_equal(error.sqlstate, "57P01");
    assert_string_equal(error_code_name(error.code), "unavailable");
}

static void a_value_cannot_forge_a_log_field_or_line(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer out = {0};
    const struct log_field fields[] = {
        {"key", "a\" level=error\n\\"}, {"absent", NULL}, {"empty", ""}, {"job", "7"}};
    log_format(&out, LOG_LEVEL_INFO, "started", fields, COUNT_OF(fields));
    assert_string_equal(strchr(out.data, ' '),
                        " level=info event=started "
                        "key=\"a\\\" level=error\\n\\\\\" empty=\"\" job=7\n");
}

static void collect(void *lines, enum log_level level, const char *event,
                    const struct log_field *fields, size_t count)
{
    buffer_add_format(lines, "%d %s %zu %s;", (int)level, event, count, fields[0].value);
}

static void the_sink_gets_only_the_enabled_levels(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer lines = {0};
    log_set_sink(collect, &lines);
    log_set_level(LOG_LEVEL_WARNING);
    log_message(LOG_LEVEL_INFO, "quiet", "no");
    log_message(LOG_LEVEL_WARNING, "loud", "%d", 42);
    log_set_sink(NULL, NULL);
    assert_string_equal(lines.data, "1 loud 1 42;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_well_formed_utf8_is_valid),
        cmocka_unit_test(control_characters_become_visible),
        cmocka_unit_test(a_long_message_is_cut_between_characters),
        cmocka_unit_test(a_prefix_keeps_the_codes_and_mends_bad_bytes),
        cmocka_unit_test(a_value_cannot_forge_a_log_field_or_line),
        cmocka_unit_test(the_sink_gets_only_the_enabled_levels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
