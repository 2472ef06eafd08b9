#include "base/crypto.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void initialize(void)
{
    if (sodium_init() < 0) {
        (void)fputs("settle: libsodium cannot be initialized\n", stderr);
        abort();
    }
}

void crypto_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize);
}
