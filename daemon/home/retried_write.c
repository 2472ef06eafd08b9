#include "home/retried_write.h"

static void compose(void *context, struct pg_request *request)
{
    struct retried_write *retried = context;
    retried->wanted = false;
    retried->compose(retried->context, request);
}

static void on_written(void *context, const struct written *written)
{
    struct retried_write *retried = context;
    if (retried->node->state == NODE_LOST) {
        return;
    }
    if (written->error) {
        writer_add_later(retried->node->writer, &retried->write);
        return;
    }
    retried->done(retried->context, written);
    retried->busy = false;
    if (retried->wanted) {
        retried_write_ask(retried);
    }
}

void retried_write_ask(struct retried_write *retried)
{
    retried->wanted = true;
    if (!retried->busy && retried->node->state != NODE_LOST) {
        retried->busy = true;
        retried->write = (struct write){compose, on_written, retried};
        writer_add(retried->node->writer, &retried->write);
    }
}
