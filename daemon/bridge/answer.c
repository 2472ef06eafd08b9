#include "bridge/answer.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "json/write.h"

static void write_all(const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t count = send(STDIN_FILENO, bytes, length, MSG_NOSIGNAL);
        if (count >= 0) {
            bytes += count;
            length -= (size_t)count;
        } else if (errno != EINTR) {
            return;
        }
    }
}

static void write_line(struct buffer *line)
{
    buffer_add_char(line, '\n');
    write_all(line->data, line->length);
}

static struct buffer begin_answer(int64_t id)
{
    struct buffer line = {0};
    json_begin_object(&line, NULL);
    json_put_integer(&line, "id", id);
    return line;
}

void answer_with_result(int64_t id, struct json result)
{
    CLEANUP(buffer_free) struct buffer line = begin_answer(id);
    json_put_value(&line, "result", result);
    json_end_object(&line);
    write_line(&line);
}

void answer_with_error(int64_t id, const char *code, const char *format, ...)
{
    CLEANUP(buffer_free) struct buffer line = begin_answer(id);
    CLEANUP(buffer_free) struct buffer message = {0};
    va_list values;
    va_start(values, format);
    buffer_add_vformat(&message, format, values);
    va_end(values);
    json_begin_object(&line, "error");
    json_put_string(&line, "message", message.data);
    json_begin_object(&line, "data");
    json_put_string(&line, "code", code);
    json_end_object(&line);
    json_end_object(&line);
    json_end_object(&line);
    write_line(&line);
}

void answer_with_message(struct json message)
{
    CLEANUP(buffer_free) struct buffer line = {0};
    json_put_value(&line, NULL, message);
    write_line(&line);
}

void answer_with_space(void)
{
    write_all(" ", 1);
}
