/* A write that can be asked for at any time, and is then made once more. It is tried again until it
 * succeeds or the node is lost; only a success reaches `done`. It must last as long as the node. */
#pragma once

#include "home/writer.h"

struct retried_write {
    struct node *node;
    write_compose *compose;
    write_done *done;
    void *context;

    struct write write;
    bool wanted; /* it has been asked for since it was last composed */
    bool busy;   /* the writer has it */
};

void retried_write_ask(struct retried_write *retried);
