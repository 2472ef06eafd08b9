#include "cli/compose/builder.h"

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/json_get.h"
#include "cli/compose/group_flags.h"
#include "json/write.h"

void builder_free(struct builder *builder)
{
    buffer_free(&builder->jobs);
    buffer_free(&builder->names);
}

bool builder_refuse_statement_flags(const struct args *own, const char *source, struct error *error)
{
    const struct flag *flag = args_any_of(own, statement_flags);
    flag = flag ? flag : args_any_of(own, undo_flags);
    return !flag || error_set(error, ERROR_INVALID, "--%s belongs to one statement, not to %s",
                              flag->name, source);
}

static void put_job_fields(const struct args *args, const char *own_fields, struct buffer *out)
{
    CLEANUP(buffer_free) struct buffer fields = {0};
    struct json own = json_trusted(own_fields ? own_fields : "{}");
    json_begin_object(&fields, NULL);
    group_put_job_fields(args, &fields);
    json_end_object(&fields);
    json_copy_members(out, json_trusted(fields.data), own);
    json_copy_members(out, own, (struct json){0});
}

bool builder_put_entry(struct builder *builder, const struct args *own, const char *name,
                       struct entry_text text, struct error *error)
{
    struct buffer *out = &builder->jobs;
    json_begin_object(out, NULL);
    json_put_string(out, "name", name);
    json_put_string(out, text.field, text.text);
    json_put_if_given(out, "file", text.file);
    if (text.line > 1) {
        json_put_integer(out, "line", (int64_t)text.line);
    }
    args_put_fields(own, statement_flags, out);
    put_job_fields(builder->cli->args, text.fields, out);
    bool put = group_put_undo(builder->cli->args, own, name, args_count(own, "param"), out, error);
    json_end_object(out);
    builder->count++;
    return put;
}

bool builder_put_source(struct builder *builder, const struct args *own, const char *name,
                        struct source *source, struct source_shape shape, struct error *error)
{
    size_t params = args_count(own, "param");
    source_check(source, shape);
    if (shape.is_script && params > 0) {
        return error_set(error, ERROR_INVALID,
                         "several statements in one job cannot have parameters; give each its own "
                         "-c, or use :name and -v");
    }
    if (!shape.is_script && params < shape.param_count) {
        return error_set(error, ERROR_INVALID, "it uses $%zu, but is followed by %zu --param",
                         shape.param_count, params);
    }
    struct entry_text text = {shape.is_script ? "script" : "sql", source->text.data, source->file,
                              source->line};
    /* The white space around a file's text is no part of the work that a key stands for. */
    if (source->file) {
        text.text = input_trim(source->text.data);
        text.line = input_line_at(source->text.data, (size_t)(text.text - source->text.data));
    }
    if (source->no_transaction) {
        text.fields = shape.is_script ? "{\"transactional\":true}" : "{\"transactional\":false}";
    }
    return builder_put_entry(builder, own, name, text, error);
}
