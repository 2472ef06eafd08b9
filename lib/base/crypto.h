/* libsodium, ready for use. Include this header in place of <sodium.h>. */
#pragma once

#include <sodium.h>

/* Call before any libsodium function; cheap after the first time, from any thread. */
void crypto_prepare(void);
