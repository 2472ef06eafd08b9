#include "app/syntax.h"

#include <stdlib.h>
#include <string.h>

#include "app/settings.h"
#include "app/text_file.h"
#include "base/memory.h"
#include "base/text.h"

/* libconfuse 3.3 counts a comment as several lines, refuses one inside a list, drops a bare `*`,
 * and accepts a file that ends inside a section or a comment, which would lose the allow rules
 * that follow. So comments are blanked, and the rest is refused, before it sees the text. */
struct scan {
    char *at;
    int line;
    int depth;
    int opened_on; /* the line of the outermost open brace */
};

static void advance(struct scan *scan)
{
    scan->line += *scan->at++ == '\n';
}

static void blank_until(struct scan *scan, const char *end)
{
    while (scan->at < end) {
        *scan->at = *scan->at == '\n' ? '\n' : ' ';
        advance(scan);
    }
}

static const char *pass_string(struct scan *scan)
{
    struct scan ahead = *scan;
    char quote = *ahead.at++;

    while (*ahead.at != quote) {
        if (*ahead.at == '\0') {
            return "this string is never closed";
        }
        ahead.at += ahead.at[0] == '\\' && ahead.at[1] != '\0';
        advance(&ahead);
    }
    advance(&ahead);
    *scan = ahead;
    return NULL;
}

/* Returns what is wrong with the token, or NULL. */
static const char *pass_token(struct scan *scan)
{
    size_t word = strcspn(scan->at, " \t\n#\"'={}()+,*");

    if (*scan->at == '#' || strncmp(scan->at, "//", 2) == 0) {
        blank_until(scan, strchrnul(scan->at, '\n'));
    } else if (strncmp(scan->at, "/*", 2) == 0) {
        const char *end = strstr(scan->at + 2, "*/");
        if (end == NULL) {
            return "this comment is never closed";
        }
        blank_until(scan, end + 2);
    } else if (*scan->at == '"' || *scan->at == '\'') {
        return pass_string(scan);
    } else if (*scan->at == '*') {
        return "a value with * in it must be in quotes";
    } else if (word > 0) {
        scan->at += word;
    } else {
        if (*scan->at == '{' && scan->depth++ == 0) {
            scan->opened_on = scan->line;
        }
        scan->depth -= *scan->at == '}';
        advance(scan);
    }
    return NULL;
}

static bool prepare(const char *path, char *text, struct error *error)
{
    struct scan scan = {.at = text, .line = 1};

    /* In a file with mixed line ends, a comment that ended in CR alone would hide the next line. */
    for (char *at = text; (at = strchr(at, '\r')); at++) {
        *at = at[1] == '\n' ? ' ' : '\n';
    }
    while (*scan.at != '\0') {
        const char *fault = pass_token(&scan);
        if (fault != NULL) {
            return error_set(error, ERROR_INVALID, "%s:%d: %s", path, scan.line, fault);
        }
    }
    return scan.depth <= 0 ||
           error_set(error, ERROR_INVALID, "%s:%d: this { is never closed", path, scan.opened_on);
}

static int keep_value(cfg_t *section, cfg_opt_t *option, const char *text, void *result)
{
    size_t size = strlen(text) + 1;
    struct written_value *written = memory_zeroed(1, sizeof *written + size);
    (void)option;

    written->line = section->line;
    memcpy(written->text, text, size);
    *(void **)result = written;
    return 0;
}

/* With `spare` more places before the end mark. */
static cfg_opt_t *options_for(const struct config_setting *settings, size_t spare,
                              struct arena *arena)
{
    size_t count = settings_count(settings);
    cfg_opt_t *options = arena_array(arena, count + spare + 1, sizeof *options);

    for (size_t i = 0; i < count; i++) {
        cfg_flag_t flags = CFGF_NODEFAULT | (settings[i].default_text == NULL ? CFGF_LIST : 0);
        options[i] = (cfg_opt_t)CFG_PTR_CB(settings[i].name, NULL, flags, keep_value, free);
    }
    return options;
}

static cfg_opt_t section_for(const char *name, const struct config_setting *settings,
                             struct arena *arena)
{
    return (cfg_opt_t)CFG_SEC(name, options_for(settings, 0, arena),
                              CFGF_MULTI | CFGF_TITLE | CFGF_NO_TITLE_DUPES);
}

static cfg_t *new_tree(void)
{
    CLEANUP(arena_free) struct arena arena = {0};
    cfg_opt_t sections[] = {
        section_for("target", target_settings, &arena),
        section_for("queue", queue_settings, &arena),
        section_for("webhook", webhook_settings, &arena),
        section_for("token", token_settings, &arena),
        section_for("allow", rule_settings, &arena),
    };
    cfg_opt_t *options = options_for(top_settings, COUNT_OF(sections), &arena);

    memcpy(options + settings_count(top_settings), sections, sizeof sections);
    return cfg_init(options, CFGF_NONE);
}

/* libconfuse gives its error function no context. */
static struct error parse_error;
static const char *parsed_text;

/* libconfuse quotes the token at fault. After a stray quote in a connection string, that is a piece
 * of its password. The first word of a line is the name of a setting, and may be shown. */
static void hide_password(struct buffer *message, int line_number)
{
    const char *start = parsed_text;
    for (int i = 1; i < line_number && strchr(start, '\n'); i++) {
        start = strchr(start, '\n') + 1;
    }
    start += strspn(start, " \t");
    CLEANUP(memory_release) char *line = memory_bytes(start, strcspn(start, "\n"));
    CLEANUP(memory_release) char *name = memory_format("'%.*s'", (int)strcspn(line, " \t="), line);
    bool is_secret = text_may_hold_password(line) || strstr(line, "whsec_") ||
                     strstr(line, "settle_") || strstr(line, "otlp_header") || strstr(line, "://");
    if (is_secret && !strstr(buffer_text(message), name)) {
        buffer_set_length(message, 0);
        buffer_add_string(
            message, "this line cannot be read, and is not shown since it may hold a password. "
                     "Put a value in quotes, and \\ before each such quote inside it");
    }
}

__attribute__((format(printf, 2, 0))) static void on_parse_error(cfg_t *section, const char *format,
                                                                 va_list arguments)
{
    CLEANUP(buffer_free) struct buffer message = {0};

    buffer_add_vformat(&message, format, arguments);
    hide_password(&message, section->line);
    error_set(&parse_error, ERROR_INVALID, "%d: %s", section->line, buffer_text(&message));
}

cfg_t *syntax_read(const char *path, struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};

    if (path != NULL && (!text_file_read(path, &text, error) || !prepare(path, text.data, error))) {
        return NULL;
    }
    cfg_t *tree = new_tree();
    parsed_text = text.data;
    cfg_set_error_function(tree, on_parse_error);
    error_set(&parse_error, ERROR_INVALID, " cannot be parsed");
    if (text.length > 0 && cfg_parse_buf(tree, text.data) != CFG_SUCCESS) {
        error_set(error, ERROR_INVALID, "%s:%s", path, parse_error.message);
        cfg_free(tree);
        return NULL;
    }
    return tree;
}
