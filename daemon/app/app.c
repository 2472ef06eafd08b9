#include "app/app.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/service.h"
#include "base/invariant.h"
#include "base/memory.h"
#include "loop/timer.h"
#include "loop/worker.h"

enum {
    /* Beyond the drain and the grace: the engine's 3 s, then a second each for clients and the log,
     * and one to spare. */
    STOP_MARGIN_S = 6
};

static const struct timeval last_answers_timeout = {.tv_sec = 1};
static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

/* While `running` is set, only the thread may touch `config` and `error`. */
struct reload {
    struct worker *worker;
    bool running;
    bool again; /* the file may have changed since the thread read it */
    struct config *config;
    struct error error;
};

/* The daemon only ever moves down this list. */
enum app_state {
    APP_SERVING,
    APP_DRAINING,  /* the engine is stopping */
    APP_FINISHING, /* the engine is done, and clients are reading their last answers */
};

struct app {
    const struct config_source *source;
    const struct config *first_config;
    struct event_base *base;
    struct server *server;
    struct engine *engine;
    struct event *signals[COUNT_OF(handled_signals)];
    struct timer *watchdog;
    struct reload reload;
    int64_t stop_takes_ms;
    enum app_state state;
    int status;
};

static void set_state(struct app *app, enum app_state state)
{
    INVARIANT(state >= app->state);
    app->state = state;
}

static void configure(struct app *app, const struct config *config)
{
    log_set_level(config->log_level);
    for (const char *line = buffer_text(&config->warnings); *line; line = strchr(line, '\n') + 1) {
        log_message(LOG_LEVEL_WARNING, "config_warning", "%.*s", (int)strcspn(line, "\n"), line);
    }
    server_configure(app->server, &(struct server_settings){config->limits, config->policy,
                                                            config->tls, config->collector});
    app->stop_takes_ms = config->engine.drain_timeout_ms + config->engine.cancel_grace_ms;
}

static void read_config(void *context)
{
    struct app *app = context;
    app->reload.config = config_load(app->source, &app->reload.error);
}

static void apply_config(struct app *app, struct config *config)
{
    if (config == NULL) {
        log_message(LOG_LEVEL_ERROR, "reload_failed", "the old configuration stays in force: %s",
                    app->reload.error.message);
    } else {
        config_keep_fixed(config, app->first_config);
        engine_reload(app->engine, &config->engine);
        configure(app, config);
        log_event(LOG_LEVEL_INFO, "reloaded", &(struct log_field){"file", app->source->path}, 1);
    }
    service_notify("READY=1", NULL);
}

static void reload(struct app *app);

static void on_config_read(void *context)
{
    struct app *app = context;

    if (app->state == APP_SERVING) {
        apply_config(app, app->reload.config);
    }
    config_free(app->reload.config);
    app->reload.running = false;
    if (app->reload.again) {
        reload(app);
    }
}

static void reload(struct app *app)
{
    app->reload.again = app->reload.running;
    if (app->reload.running || app->state != APP_SERVING || app->first_config->engine.is_private) {
        return;
    }
    if (app->reload.worker == NULL) {
        app->reload.worker = worker_new(app->base);
    }
    service_notify("RELOADING=1", NULL);
    app->reload.running = true;
    worker_run(app->reload.worker, read_config, on_config_read, app);
}

static void begin_stopping(struct app *app)
{
    if (app->state != APP_SERVING) {
        return;
    }
    set_state(app, APP_DRAINING);
    /* Ends the process even if a thread hangs in a name look-up or on a dead file system. */
    alarm((unsigned)(app->stop_takes_ms / 1000) + STOP_MARGIN_S);
    service_notify("STOPPING=1", "Stopping");
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    struct app *app = context;
    (void)what;

    if (number == SIGHUP) {
        reload(app);
    } else if (app->state != APP_FINISHING) {
        log_message(LOG_LEVEL_INFO, "stopping", "%s",
                    app->state != APP_SERVING ? "cutting the drain short" : "draining");
        begin_stopping(app);
        engine_stop(app->engine);
        if (!engine_takes_groups(app->engine)) {
            server_stop_accepting(app->server);
        }
    }
}

static void on_clients_gone(void *context)
{
    const struct app *app = context;
    event_base_loopbreak(app->base);
}

static void finish(void *context)
{
    struct app *app = context;

    set_state(app, APP_FINISHING);
    server_finish(app->server, on_clients_gone, app);
    event_base_loopexit(app->base, &last_answers_timeout);
}

static void on_fatal(void *context, const struct error *error)
{
    struct app *app = context;

    log_message(LOG_LEVEL_ERROR, "fatal", "%s", error->message);
    app->status = EXIT_FAILURE;
    begin_stopping(app);
    server_stop_accepting(app->server);
    service_notify(NULL, error->message);
    finish(app);
}

static void on_health(void *context, bool healthy, const char *message)
{
    const struct app *app = context;

    if (app->state != APP_SERVING) {
        return;
    }
    CLEANUP(memory_release)
    char *waiting = memory_format("Waiting for the database: %s", message != NULL ? message : "");
    service_notify(NULL, healthy ? "Serving" : waiting);
}

static void on_event(void *context, const struct group_event *event)
{
    const struct app *app = context;
    server_event(app->server, event);
}

static bool admit(void *context, const struct caller *caller, struct request *request,
                  struct error *error)
{
    const struct app *app = context;
    return server_admit(app->server, caller, request, error);
}

static size_t client_count(void *context)
{
    const struct app *app = context;
    return server_client_count(app->server);
}

static void schedule_watchdog(const struct app *app)
{
    int64_t interval_us = service_watchdog_interval_us();

    if (interval_us > 0) {
        timer_set_us(app->watchdog, interval_us);
    }
}

static void feed_watchdog(void *app)
{
    service_notify("WATCHDOG=1", NULL);
    schedule_watchdog(app);
}

static void announce(const struct server_endpoints *endpoints)
{
    bool activated = endpoints->socket.activated_fd >= 0;
    struct log_field fields[] = {
        {"version", SETTLE_VERSION},
        {"socket", activated ? "activated" : endpoints->socket.path},
    };

    log_event(LOG_LEVEL_INFO, "listening", fields, COUNT_OF(fields));
    service_notify("READY=1", "Connecting to the database");
}

static void serve(struct app *app)
{
    const struct config *config = app->first_config;
    struct engine_hooks hooks = {
        .event = on_event,
        .health = on_health,
        .fatal = on_fatal,
        .stopped = finish,
        .admit = admit,
        .client_count = client_count,
        .context = app,
    };

    configure(app, config);
    app->engine = engine_new(app->base, &config->engine, &hooks);
    server_start(app->server, app->engine);
    app->watchdog = timer_new(app->base, feed_watchdog, app);
    schedule_watchdog(app);
    announce(&config->endpoints);

    event_base_dispatch(app->base);

    timer_free(app->watchdog);
    worker_free(app->reload.worker);
    server_free(app->server);
    engine_free(app->engine);
    log_event(LOG_LEVEL_INFO, "stopped", NULL, 0);
}

static void on_libevent_message(int severity, const char *message)
{
    log_message(severity >= EVENT_LOG_WARN ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "libevent", "%s",
                message);
}

/* By default libevent's clock moves in steps of 4 ms, which would bunch a rate's starts. */
static struct event_base *new_event_loop(void)
{
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    return base;
}

int app_run(const struct config_source *source, const struct config *config)
{
    struct app app = {.source = source, .first_config = config};
    struct error error;

    event_set_log_callback(on_libevent_message);
    app.base = new_event_loop();
    if (app.base == NULL) {
        log_message(LOG_LEVEL_ERROR, "fatal", "cannot create the event loop");
        return EXIT_FAILURE;
    }
    /* Before the socket exists, so that whoever sees it can stop the daemon cleanly. */
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        app.signals[i] = evsignal_new(app.base, handled_signals[i], on_signal, &app);
        evsignal_add(app.signals[i], NULL);
    }
    app.server = server_new(app.base, &config->endpoints, &error);
    if (app.server != NULL) {
        serve(&app);
    } else {
        log_message(LOG_LEVEL_ERROR, "fatal", "%s", error.message);
        app.status = EXIT_FAILURE;
    }
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        event_free(app.signals[i]);
        signal(handled_signals[i], SIG_IGN);
    }
    /* A TLS connection is freed only once its deferred callbacks have run. */
    event_base_loop(app.base, EVLOOP_NONBLOCK);
    event_base_free(app.base);
    return app.status;
}
