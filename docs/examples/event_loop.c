/* Places three orders side by side on one connection, from the program's own poll loop.
 *
 *   cc event_loop.c $(pkg-config --cflags --libs settle) -o event_loop && ./event_loop
 */
#include <poll.h>
#include <settle.h>
#include <stdio.h>

enum {
    ORDERS = 3
};

static void place_order(settle_client *client, int number)
{
    char params[256];
    snprintf(params, sizeof params,
             "{\"group\": {\"key\": \"order-%d\", \"jobs\": [{\"params\": [\"tea\"],"
             " \"sql\": \"INSERT INTO orders(item) VALUES ($1) RETURNING id\"}]}}",
             number);
    settle_send(client, "submit", params);
}

static void print_reply(settle_reply *reply)
{
    if (settle_reply_error_code(reply) != NULL) {
        printf("call %d: %s\n", (int)settle_reply_id(reply), settle_reply_error_code(reply));
    } else {
        printf("%s: %s\n", settle_reply_get(reply, "key"), settle_reply_get(reply, "verdict"));
    }
}

int main(void)
{
    settle_client *client = settle_connect(NULL);
    if (client == NULL) {
        perror(settle_default_socket());
        return 1;
    }
    for (int number = 1; number <= ORDERS; number++) {
        place_order(client, number);
    }
    /* Each call gets exactly one reply, even if the connection is lost. */
    for (int answered = 0; answered < ORDERS;) {
        settle_reply *reply = settle_next(client);
        if (reply != NULL) {
            print_reply(reply);
            settle_reply_free(reply);
            answered++;
        } else {
            struct pollfd polled = {settle_fd(client), settle_poll_events(client), 0};
            poll(&polled, 1, -1);
            settle_step(client);
        }
    }
    settle_close(client);
    return 0;
}
