#include "base/memory.h"
#include "cli/command.h"
#include "cli/member.h"
#include "cli/table.h"

static void print_info(struct session *session, struct json info)
{
    struct arena *arena = &session->arena;
    struct json database = json_member(info, "database");
    bool healthy = member_true(info, "healthy");
    print_line(healthy ? COLOUR_NONE : COLOUR_RED, "settled %s at %s is %s.",
               member_text(arena, info, "version"), session->socket,
               healthy ? "healthy" : "not healthy");
    if (member_true(database, "connected")) {
        print_line(COLOUR_NONE, "Database: PostgreSQL %s, schema version %s. Node: %s.",
                   member_text(arena, database, "server_version"),
                   member_text(arena, database, "schema_version"),
                   member_text(arena, info, "node"));
        if (member_present(database, "message")) {
            print_line(COLOUR_RED, "It takes no writes: %s",
                       member_text(arena, database, "message"));
        }
    } else {
        print_line(COLOUR_RED, "Database: not connected. %s",
                   member_text(arena, database, "message"));
    }
    print_line(COLOUR_NONE, "Started %s. %s loaded, %s connected.",
               time_text(arena, member_time_us(info, "started_at")),
               counted(arena, member_integer(info, "groups_loaded"), "group"),
               counted(arena, member_integer(info, "clients"), "client"));

    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "TARGET STATE CONNECTIONS BUSY DETAIL");
    struct json_cursor targets = member_items(info, "targets");
    for (struct json target; json_next_item(&targets, &target);) {
        table_members(&table, target, "name");
        table_word(&table, member_text(arena, target, "state"));
        table_members(&table, target, "connections busy message");
    }
    print_blank_line();
    table_print(&table);
}

static enum exit_code run(struct session *session)
{
    struct json info;
    if (!session_perform(session, (struct call){"info"}, &info)) {
        return session_fail(session);
    }
    session_print(session, info, print_info);
    return member_true(info, "healthy") ? EXIT_OK : EXIT_UNKNOWN;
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
