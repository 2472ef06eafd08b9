#include "cli/base/args.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/duration.h"
#include "base/memory.h"
#include "base/text.h"
#include "json/write.h"

/* What getopt_long returns for a long option: this plus the flag's place. */
enum {
    FIRST_LONG = 256
};

const struct flag connection_flags[] = {
    {"socket", 0, FLAG_TEXT, "PATH", NULL,
     "the daemon's socket ($SETTLE_SOCKET, then /run/settle/settle.sock)"},
    {"url", 0, FLAG_TEXT, "URL", NULL, "reach the daemon over HTTP instead ($SETTLE_URL)"},
    {"token-file", 0, FLAG_TEXT, "FILE", NULL,
     "holds the token for the URL ($SETTLE_TOKEN_FILE, or the token itself in $SETTLE_TOKEN)"},
    {"ca-file", 0, FLAG_TEXT, "FILE", NULL,
     "trust these certificates in place of the system's ($SETTLE_CA_FILE)"},
    {"plain-http", 0, FLAG_SWITCH, NULL, NULL,
     "send the token by http:// even beyond loopback ($SETTLE_PLAIN_HTTP=true)"},
    {"database", 0, FLAG_TEXT, "CONNINFO", NULL,
     "needs no daemon: starts a private one on this database until the command ends"},
    {"reconnect-for", 0, FLAG_DURATION, "DURATION", NULL,
     "how long to keep trying a daemon or database that is out of reach"},
    {0},
};

const struct flag common_flags[] = {
    {"json", 0, FLAG_SWITCH, NULL, NULL, "print the daemon's answer as JSON, and nothing else"},
    {"help", 'h', FLAG_SWITCH, NULL, NULL, "show this help"},
    {"version", 0, FLAG_SWITCH, NULL, NULL, "show the version"},
    {0},
};

struct parser {
    const struct flag **flags;
    struct option *options;
    size_t count;
    struct buffer letters;
};

static void parser_add(struct parser *parser, const struct flag *flags)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        size_t place = parser->count++;
        parser->flags = memory_resize(parser->flags, parser->count, sizeof *parser->flags);
        parser->options = memory_resize(parser->options, place + 2, sizeof *parser->options);
        parser->flags[place] = flag;
        parser->options[place] =
            (struct option){flag->name, flag->argument ? required_argument : no_argument, NULL,
                            FIRST_LONG + (int)place};
        parser->options[place + 1] = (struct option){0};
        if (flag->letter) {
            buffer_add_format(&parser->letters, "%c%s", flag->letter, flag->argument ? ":" : "");
        }
    }
}

static void parser_free(struct parser *parser)
{
    free(parser->flags);
    free(parser->options);
    buffer_free(&parser->letters);
}

static const struct flag *parser_find(const struct parser *parser, int code)
{
    for (size_t i = 0; i < parser->count; i++) {
        char letter = parser->flags[i]->letter;
        if (code == FIRST_LONG + (int)i || (letter != 0 && code == letter)) {
            return parser->flags[i];
        }
    }
    return NULL;
}

bool integer_parse(const char *text, int64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return end != text && *end == '\0' && errno == 0;
}

static bool is_choice(const char *choices, const char *value)
{
    CLEANUP(memory_release) char *all = memory_format("|%s|", choices);
    CLEANUP(memory_release) char *one = memory_format("|%s|", value);
    return !strchr(value, '|') && strstr(all, one);
}

static bool check_value(const struct flag *flag, const char *value, struct error *error)
{
    int64_t integer;
    char *end;
    switch (flag->type) {
    case FLAG_CHOICE:
        return is_choice(flag->argument, value) ||
               error_set(error, ERROR_INVALID, "\"%s\" is not one of %s", value, flag->argument);
    case FLAG_COUNT:
        return (integer_parse(value, &integer) && integer >= 0) ||
               error_set(error, ERROR_INVALID, "\"%s\" is not a whole number from 0", value);
    case FLAG_SIZE:
        return (integer_parse(value, &integer) && integer >= 0) || strcmp(value, "auto") == 0 ||
               error_set(error, ERROR_INVALID, "\"%s\" is neither a whole number nor auto", value);
    case FLAG_INTEGER:
        return integer_parse(value, &integer) ||
               error_set(error, ERROR_INVALID, "\"%s\" is not a whole number", value);
    case FLAG_NUMBER:
        return (isfinite(strtod(value, &end)) && end != value && *end == '\0') ||
               error_set(error, ERROR_INVALID, "\"%s\" is not a number", value);
    case FLAG_DURATION:
        return duration_parse(value, &integer, error);
    default:
        return true;
    }
}

/* The JSON writer would put U+FFFD in place of a bad byte, and so change a key or a statement. */
static bool check_encoding(const struct flag *flag, const char *value, struct error *error)
{
    bool path = flag->argument &&
                (strcmp(flag->argument, "FILE") == 0 || strcmp(flag->argument, "PATH") == 0);
    return path || text_valid_prefix(value, strlen(value)) == strlen(value) ||
           error_set(error, ERROR_INVALID, "the value is not valid UTF-8");
}

static void add_given(struct args *args, const struct flag *flag, const char *value)
{
    args->given = memory_resize(args->given, args->given_count + 1, sizeof *args->given);
    args->given[args->given_count++] = (struct given){flag, value};
    if (!flag) {
        args->operands =
            memory_resize(args->operands, args->operand_count + 1, sizeof *args->operands);
        args->operands[args->operand_count++] = value;
    }
}

static bool refuse_flag(const struct parser *parser, int code, char **argv, struct error *error)
{
    const struct flag *flag = parser_find(parser, optopt);
    if (flag) {
        return error_set(error, ERROR_INVALID, "--%s %s", flag->name,
                         code == ':' ? "needs a value" : "takes no value");
    }
    if (optopt != 0) {
        return error_set(error, ERROR_INVALID, "unknown option -%c", optopt);
    }
    /* Its value may hold a password. */
    const char *word = argv[optind - 1];
    return error_set(error, ERROR_INVALID, "unknown option %.*s", (int)strcspn(word, "="), word);
}

bool args_parse(struct args *args, const struct flag_section *sections, int argc, char **argv,
                struct error *error)
{
    CLEANUP(parser_free) struct parser parser = {0};
    /* "-" keeps operands in their place among the flags; ":" tells a missing value apart. */
    buffer_add_string(&parser.letters, "-:");
    parser_add(&parser, connection_flags);
    parser_add(&parser, common_flags);
    for (const struct flag_section *section = sections; section->flags; section++) {
        parser_add(&parser, section->flags);
    }
    int code;
    while ((code = getopt_long(argc, argv, parser.letters.data, parser.options, NULL)) != -1) {
        const struct flag *flag = parser_find(&parser, code);
        const char *value = optarg ? optarg : "";
        if (!flag && code != 1) {
            return refuse_flag(&parser, code, argv, error);
        }
        if (flag && !(check_encoding(flag, value, error) && check_value(flag, value, error))) {
            return error_prefix(error, "--%s: ", flag->name);
        }
        add_given(args, flag, value);
    }
    for (int i = optind; i < argc; i++) {
        add_given(args, NULL, argv[i]);
    }
    return true;
}

void args_free(struct args *args)
{
    free(args->given);
    free(args->operands);
}

bool given_is(const struct given *given, const char *name)
{
    return given->flag && strcmp(given->flag->name, name) == 0;
}

static const struct given *last_given(const struct args *args, const char *name)
{
    for (size_t i = args->given_count; i > 0; i--) {
        if (given_is(&args->given[i - 1], name)) {
            return &args->given[i - 1];
        }
    }
    return NULL;
}

const char *args_text(const struct args *args, const char *name)
{
    const struct given *given = last_given(args, name);
    return given ? given->value : NULL;
}

bool args_has(const struct args *args, const char *name)
{
    return last_given(args, name) != NULL;
}

const char *args_next(const struct args *args, const char *name, size_t *at)
{
    while (*at < args->given_count) {
        const struct given *given = &args->given[(*at)++];
        if (given_is(given, name)) {
            return given->value;
        }
    }
    return NULL;
}

size_t args_count(const struct args *args, const char *name)
{
    size_t count = 0;
    for (size_t at = 0; args_next(args, name, &at);) {
        count++;
    }
    return count;
}

const char *args_operand(const struct args *args)
{
    return args->operand_count > 0 ? args->operands[0] : NULL;
}

int64_t args_number(const struct args *args, const char *name, int64_t otherwise)
{
    const struct given *given = last_given(args, name);
    int64_t number = otherwise;
    struct error unused;
    if (given && given->flag->type == FLAG_DURATION) {
        duration_parse(given->value, &number, &unused);
    } else if (given) {
        integer_parse(given->value, &number);
    }
    return number;
}

const struct flag *args_any_of(const struct args *args, const struct flag *flags)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (args_has(args, flag->name)) {
            return flag;
        }
    }
    return NULL;
}

void args_put_fields(const struct args *args, const struct flag *flags, struct buffer *out)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (!flag->field || !args_has(args, flag->name)) {
            continue;
        }
        size_t at = 0;
        bool is_auto = flag->type == FLAG_SIZE && strcmp(args_text(args, flag->name), "auto") == 0;
        switch (is_auto ? FLAG_TEXT : flag->type) {
        case FLAG_SWITCH:
            json_put_boolean(out, flag->field, true);
            break;
        case FLAG_COUNT:
        case FLAG_SIZE:
        case FLAG_INTEGER:
            json_put_integer(out, flag->field, args_number(args, flag->name, 0));
            break;
        case FLAG_NUMBER:
            json_put_double(out, flag->field, strtod(args_text(args, flag->name), NULL));
            break;
        case FLAG_LIST:
            json_begin_array(out, flag->field);
            for (const char *value; (value = args_next(args, flag->name, &at));) {
                json_put_string(out, NULL, value);
            }
            json_end_array(out);
            break;
        default:
            json_put_string(out, flag->field, args_text(args, flag->name));
        }
    }
}
