#include <stdio.h>

#include "base/memory.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "model/token.h"
#include "json/write.h"

static void print_as_json(const char *secret, const char *section)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_string(&out, "token", secret);
    json_put_string(&out, "config", section);
    json_end_object(&out);
    print_json(json_trusted(out.data));
}

/* Not wrapped to a terminal's width, since these lines are to be copied. */
static void print_as_text(const char *name, const char *secret, const char *section)
{
    printf("The secret is stored nowhere, and shown only now. A client takes it from SETTLE_TOKEN\n"
           "or from a file:\n\n%s\n\n"
           "Add this to the daemon's configuration:\n\n%s\n"
           "The token may do nothing until an `allow` rule names it, with tokens = {\"%s\"}.\n"
           "Then reload the daemon.\n",
           secret, section, name);
}

static enum exit_code run(struct cli *cli)
{
    const char *name = cli->args->operands[0];
    char hash[TOKEN_HASH_SIZE];
    if (!token_name_is_valid(name)) {
        return refuse("that is no name for a token: " TOKEN_NAME_RULE);
    }
    const char *secret = token_new_secret(&cli->arena);
    token_hash(secret, hash);
    const char *section =
        arena_format(&cli->arena, "token %s {\n    hash = \"%s\"\n}\n", name, hash);
    if (args_has(cli->args, "json")) {
        print_as_json(secret, section);
    } else {
        print_as_text(name, secret, section);
    }
    return EXIT_OK;
}

const struct command command_token = {
    .name = "token",
    .summary = "make a secret for a client that comes over HTTP",
    .usage = "NAME [OPTION...]",
    .description =
        "Prints a new secret, once, and a section for the daemon's configuration that holds only\n"
        "its hash. It needs no daemon, and stores nothing. --json prints `token` and `config`.",
    .examples = "  settle token shop",
    .sections = (const struct flag_section[]){{0}},
    .operands_min = 1,
    .operands_max = 1,
    .needs_no_daemon = true,
    .run = run,
};
