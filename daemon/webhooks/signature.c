#include "webhooks/signature.h"

#include <inttypes.h>
#include <string.h>

#include "base/crypto.h"
#include "base/memory.h"

#define PREFIX "whsec_"

enum {
    KEY_MIN = 24,
    KEY_MAX = 64,
};

/* Returns its length, or 0. */
static size_t decode(const char *secret, uint8_t key[KEY_MAX])
{
    size_t length = 0;
    crypto_prepare();
    bool decoded =
        strncmp(secret, PREFIX, strlen(PREFIX)) == 0 &&
        sodium_base642bin(key, KEY_MAX, secret + strlen(PREFIX), strlen(secret) - strlen(PREFIX),
                          "=", &length, NULL, sodium_base64_VARIANT_ORIGINAL_NO_PADDING) == 0;
    return decoded ? length : 0;
}

bool signature_check_secret(const char *secret, struct error *error)
{
    uint8_t key[KEY_MAX];
    return decode(secret, key) >= KEY_MIN ||
           error_set(error, ERROR_INVALID,
                     "must be " PREFIX " and then 24 to 64 bytes in base64, as from: echo " PREFIX
                     "$(openssl rand -base64 32)");
}

char *signature_of(const char *secret, const char *id, int64_t time_s, const char *body)
{
    CLEANUP(memory_release) char *content = memory_format("%s.%" PRId64 ".%s", id, time_s, body);
    uint8_t key[KEY_MAX], mac[crypto_auth_hmacsha256_BYTES];
    char text[sodium_base64_ENCODED_LEN(sizeof mac, sodium_base64_VARIANT_ORIGINAL)];
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, key, decode(secret, key));
    crypto_auth_hmacsha256_update(&state, (const uint8_t *)content, strlen(content));
    crypto_auth_hmacsha256_final(&state, mac);
    return memory_format("v1,%s", sodium_bin2base64(text, sizeof text, mac, sizeof mac,
                                                    sodium_base64_VARIANT_ORIGINAL));
}
