#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/commands/command.h"
#include "cli/render/table.h"

static void print_webhooks(struct arena *arena, struct json info)
{
    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "WEBHOOK BACKLOG DROPPED OLDEST DETAIL");
    struct json_cursor webhooks = json_get_items(info, "webhooks");
    for (struct json webhook; json_next_item(&webhooks, &webhook);) {
        table_members(&table, webhook, "name backlog dropped");
        table_text(&table, time_text(arena, json_get_time_us(webhook, "oldest_at")));
        table_members(&table, webhook, "message");
    }
    if (json_count(json_member(info, "webhooks")) > 0) {
        print_blank_line();
        table_print(&table);
    }
}

static void print_info(struct cli *cli, struct json info)
{
    struct arena *arena = &cli->arena;
    struct json database = json_member(info, "database");
    bool healthy = json_get_flag(info, "healthy");
    print_line(healthy ? COLOUR_NONE : COLOUR_RED, "settled %s %s is %s.",
               json_get_text(arena, info, "version"),
               cli_is_private(cli) ? "(private to this command)"
                                   : arena_format(arena, "at %s", cli_address(cli)),
               healthy ? "healthy" : "not healthy");
    if (json_get_flag(database, "connected")) {
        print_line(COLOUR_NONE, "Database: PostgreSQL %s, schema version %s. Node: %s.",
                   json_get_text(arena, database, "server_version"),
                   json_get_text(arena, database, "schema_version"),
                   json_get_text(arena, info, "node"));
        if (json_has(database, "message")) {
            print_line(COLOUR_RED, "It takes no writes: %s",
                       json_get_text(arena, database, "message"));
        }
    } else {
        print_line(COLOUR_RED, "Database: not connected. %s",
                   json_get_text(arena, database, "message"));
    }
    print_line(COLOUR_NONE, "Started %s. %s loaded, %s connected.",
               time_text(arena, json_get_time_us(info, "started_at")),
               counted(arena, json_get_integer(info, "groups_loaded"), "group"),
               counted(arena, json_get_integer(info, "clients"), "client"));

    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "TARGET STATE CONNECTIONS BUSY DETAIL");
    struct json_cursor targets = json_get_items(info, "targets");
    for (struct json target; json_next_item(&targets, &target);) {
        table_members(&table, target, "name");
        table_word(&table, json_get_text(arena, target, "state"));
        table_members(&table, target, "connections busy message");
    }
    print_blank_line();
    table_print(&table);
    print_webhooks(arena, info);
}

static enum exit_code run(struct cli *cli)
{
    struct json info;
    if (!cli_perform(cli, (struct call){"info"}, &info)) {
        return cli_fail(cli);
    }
    cli_print(cli, info, print_info);
    return json_get_flag(info, "healthy") ? EXIT_OK : EXIT_UNKNOWN;
}

const struct command command_info = {
    .name = "info",
    .summary = "show the daemon's version and health, and its targets",
    .usage = "[OPTION...]",
    .description = "Exits 0 if the daemon is healthy, and 5 if it or its database is out of reach.",
    .examples = "  settle info",
    .sections = (const struct flag_section[]){{0}},
    .run = run,
};
