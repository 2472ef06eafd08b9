#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/render/top_screen.h"

#define ENTER_SCREEN "\033[?1049h\033[?25l"
#define LEAVE_SCREEN "\033[?25h\033[?1049l"
#define TO_TOP "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"

enum {
    INTERVAL_MS = 1000,
    INTERVAL_MIN_MS = 100,
    INTERVAL_MAX_MS = 3600 * 1000,
};

static const struct flag flags[] = {
    {"interval", 0, FLAG_DURATION, "DURATION", NULL, "time between updates (1s)"},
    {"once", 0, FLAG_SWITCH, NULL, NULL, "print one view and exit, as it does without a terminal"},
    {0},
};

static bool fetch(struct cli *cli, struct arena *arena, struct json *info)
{
    return cli_perform(cli, (struct call){"info", "{\"activity\":true}", arena}, info);
}

static void draw(struct cli *cli)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer view = {0};
    struct json info;
    int columns = terminal_columns(stdout) - 1;
    if (fetch(cli, &arena, &info)) {
        top_screen_render(info, columns, &view);
    } else {
        add_coloured(&view, COLOUR_RED, printable(&arena, cli->error.message, columns));
        buffer_add_char(&view, '\n');
    }
    fputs(TO_TOP, stdout);
    char *rest = view.data;
    for (int room = terminal_rows(stdout) - 2; room > 0 && *rest; room--) {
        printf("%s" CLEAR_LINE "\n", strsep(&rest, "\n"));
    }
    printf("%s" CLEAR_LINE "\nq quits" CLEAR_BELOW, *rest ? "... and more; --once shows all" : "");
    fflush(stdout);
}

static void show_live(struct cli *cli, int interval_ms)
{
    struct termios saved;
    bool has_keys = tcgetattr(STDIN_FILENO, &saved) == 0;
    cli_catch_interrupts(cli, INTERRUPT_LEAVES);
    if (has_keys) {
        struct termios keys = saved;
        keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        /* Ctrl-Z would leave the shell on this screen without a cursor. */
        keys.c_cc[VSUSP] = _POSIX_VDISABLE;
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    }
    fputs(ENTER_SCREEN, stdout);
    while (!cli_is_leaving(cli)) {
        char key;
        draw(cli);
        if (!cli_is_leaving(cli) && cli_sleep(cli, has_keys ? STDIN_FILENO : -1, interval_ms)) {
            if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q') {
                cli_leave(cli);
            }
        }
    }
    fputs(LEAVE_SCREEN, stdout);
    if (has_keys) {
        tcsetattr(STDIN_FILENO, TCSANOW, &saved);
    }
}

static enum exit_code run(struct cli *cli)
{
    const struct args *args = cli->args;
    int64_t interval_ms = args_number(args, "interval", INTERVAL_MS);
    struct json info;
    if (interval_ms < INTERVAL_MIN_MS || interval_ms > INTERVAL_MAX_MS) {
        return refuse("--interval must be from 100ms to 1h");
    }
    if (!fetch(cli, &cli->arena, &info)) {
        return cli_fail(cli);
    }
    if (args_has(args, "json")) {
        print_json(info);
    } else if (is_terminal(stdout) && !args_has(args, "once")) {
        show_live(cli, (int)interval_ms);
    } else {
        CLEANUP(buffer_free) struct buffer view = {0};
        top_screen_render(info, 0, &view);
        print_rendered(&view);
    }
    return EXIT_OK;
}

const struct command command_top = {
    .name = "top",
    .summary = "a live view of queues and running jobs",
    .usage = "[OPTION...]",
    .description =
        "Shows the queues, the groups that are held up and why, and each running job with its\n"
        "backend's pid, what it waits for and who blocks it. It covers every daemon. q quits.",
    .examples = "  settle top --interval 2s",
    .sections = (const struct flag_section[]){{"Options", flags}, {0}},
    .run = run,
};
