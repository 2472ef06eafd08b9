#include "base/crypto.h"

#include <stdio.h>
#include <stdlib.h>

void crypto_prepare(void)
{
    if (sodium_init() < 0) {
        (void)fputs("settle: libsodium cannot be initialized\n", stderr);
        abort();
    }
}
