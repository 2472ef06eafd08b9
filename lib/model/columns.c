#include "model/columns.h"

#include "json/write.h"

void columns_put_names(struct buffer *out, const char *name, const char *columns)
{
    struct json_cursor items = json_open(json_trusted(columns));

    json_begin_array(out, name);
    for (struct json item; json_next_item(&items, &item) && json_type_of(item) != JSON_ARRAY;) {
        json_put_value(out, NULL, item);
    }
    json_end_array(out);
}

void columns_put_types(struct buffer *out, const char *name, const char *columns)
{
    struct json_cursor items = json_open(json_trusted(columns));
    size_t count = 0;

    for (struct json item; json_next_item(&items, &item); count++) {
        if (json_type_of(item) == JSON_ARRAY) {
            json_put_value(out, name, item);
            return;
        }
    }
    json_begin_array(out, name);
    while (count-- > 0) {
        json_put_null(out, NULL);
    }
    json_end_array(out);
}
