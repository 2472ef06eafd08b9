#include "base/hash.h"

#include <pthread.h>
#include <string.h>

#include "base/crypto.h"

static unsigned char secret[crypto_shorthash_KEYBYTES];

static void choose_secret(void)
{
    crypto_prepare();
    crypto_shorthash_keygen(secret);
}

unsigned hash_bytes(const void *bytes, size_t length)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_secret);

    unsigned char digest[crypto_shorthash_BYTES];
    crypto_shorthash(digest, bytes, length, secret);
    unsigned hash = 0;
    memcpy(&hash, digest, sizeof hash);
    return hash;
}
