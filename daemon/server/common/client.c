#include "server/common/client.h"

#include <utlist.h>

#include "base/invariant.h"
#include "loop/timer.h"

void client_set_state(struct client *client, enum client_state state)
{
    INVARIANT(state > client->state);
    client->state = state;
}

void client_review(struct client *client)
{
    if (client->caller.name != NULL) {
        client->sight = policy_sight(client->all->policy, &client->caller);
    }
}

void client_wake(struct client *client)
{
    if (client->woken) {
        return;
    }
    if (client->all->woken == NULL) {
        timer_activate(client->all->end_of_pass);
    }
    client->woken = true;
    LL_PREPEND2(client->all->woken, client, next_woken);
}

void client_leave(struct client *client)
{
    if (client->state == CLIENT_OPEN) {
        client_set_state(client, CLIENT_LEAVING);
    }
    client_wake(client);
}

void client_drop(struct client *client)
{
    client_discard_output(client);
    client_leave(client);
}

bool client_is_done(const struct client *client, bool said_all)
{
    bool expects_more = client->call_count > 0 || client->decoding > 0 || client->watcher != NULL;
    bool all_sent = client_unsent(client) == 0 && !client->output.blocked;
    return (all_sent || client->output.discarding) &&
           (client->state == CLIENT_LEAVING || (said_all && !expects_more));
}

static void add_to(size_t *counter, ssize_t change)
{
    INVARIANT(change >= 0 || *counter >= (size_t)-change);
    *counter += (size_t)change;
}

void client_count_input(struct client *client, ssize_t change)
{
    add_to(&client->all->input_bytes, change);
}

void client_count_output(struct client *client, ssize_t held_change)
{
    struct output *output = &client->output;
    size_t before = output->counted;

    add_to(&output->held, held_change);
    output->counted = client_unsent(client) + output->held;
    add_to(&client->all->output_bytes, (ssize_t)output->counted - (ssize_t)before);
}

size_t client_unsent(const struct client *client)
{
    return evbuffer_get_length(client->output.text);
}

void client_discard_output(struct client *client)
{
    evbuffer_drain(client->output.text, client_unsent(client));
    client->output.discarding = true;
    client_count_output(client, 0);
}
