#include <math.h>

#include "base/memory.h"
#include "support/unit.h"
#include "json/write.h"

static void commas_go_between_values_and_not_between_lines(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_begin_array(&out, "a");
    json_put_string(&out, NULL, "[");
    json_put_boolean(&out, NULL, false);
    json_put_string(&out, NULL, NULL);
    json_end_array(&out);
    json_put_time(&out, "never", 0);
    json_put_time(&out, "then", 120);
    json_end_object(&out);
    buffer_add_char(&out, '\n');
    json_put_integer(&out, NULL, -1);
    assert_string_equal(out.data, "{\"a\":[\"[\",false,null],\"never\":null,"
                                  "\"then\":\"1970-01-01T00:00:00.000120Z\"}\n-1");
}

static void any_bytes_become_a_valid_string_on_one_line(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer out = {0};
    static const char text[] = "\"\\\n\x1b\0é\xe2\x82";
    json_put_bytes(&out, "a\"", text, sizeof text - 1);
    assert_string_equal(out.data,
                        "\"a\\\"\":\"\\\"\\\\\\n\\u001b\\u0000é\xef\xbf\xbd\xef\xbf\xbd\"");
}

static void a_value_loses_its_white_space_and_nothing_else(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer out = {0};
    json_put_value(&out, NULL, json_trusted("{ \"a b\\\" \" :\r\n\t[ 19.90 , 1E400 ] }"));
    assert_string_equal(out.data, "{\"a b\\\" \":[19.90,1E400]}");
}

static void a_double_is_as_short_as_reads_back(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer out = {0};
    json_put_double(&out, NULL, 0.1);
    json_put_double(&out, NULL, 50);
    json_put_double(&out, NULL, 0.1 + 0.2);
    json_put_double(&out, NULL, NAN);
    assert_string_equal(out.data, "0.1,50,0.30000000000000004,null");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commas_go_between_values_and_not_between_lines),
        cmocka_unit_test(any_bytes_become_a_valid_string_on_one_line),
        cmocka_unit_test(a_value_loses_its_white_space_and_nothing_else),
        cmocka_unit_test(a_double_is_as_short_as_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
