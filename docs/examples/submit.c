/* Places an order and prints its id.
 *
 *   cc submit.c $(pkg-config --cflags --libs settle) -o submit && ./submit
 */
#include <settle.h>
#include <stdio.h>
#include <string.h>

static const char params[] =
    "{\"group\": {\"key\": \"order-1\", \"deadline\": \"30s\", \"jobs\": ["
    "  {\"sql\": \"INSERT INTO orders(item) VALUES ($1) RETURNING id\", \"params\": [\"tea\"]}"
    "]}}";

int main(void)
{
    settle_client *client = settle_connect(NULL);
    if (client == NULL) {
        perror(settle_default_socket());
        return 1;
    }
    int status = 1;
    settle_reply *reply = settle_call(client, "submit", params, SETTLE_FOREVER);
    if (settle_reply_error_code(reply) != NULL) {
        fprintf(stderr, "%s\n", settle_reply_error_message(reply));
    } else if (strcmp(settle_reply_get(reply, "verdict"), "fulfilled") != 0) {
        fprintf(stderr, "%s\n", settle_reply_get(reply, "reason"));
    } else {
        printf("placed order %s\n", settle_reply_get(reply, "jobs.0.result.rows.0.0"));
        status = 0;
    }
    settle_reply_free(reply);
    settle_close(client);
    return status;
}
