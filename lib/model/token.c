#include "model/token.h"

#include <string.h>

#include "base/crypto.h"

#define HASH_PREFIX "sha256:"
#define SECRET_ENCODING sodium_base64_VARIANT_URLSAFE_NO_PADDING

enum {
    NAME_LENGTH_MAX = 63,
    SECRET_BYTES = 32,
    PREFIX_LENGTH = sizeof HASH_PREFIX - 1,
};

bool token_name_is_valid(const char *name)
{
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return length > 0 && length <= NAME_LENGTH_MAX && name[length] == '\0';
}

bool token_hash_is_valid(const char *hash)
{
    return strlen(hash) == TOKEN_HASH_SIZE - 1 && strncmp(hash, HASH_PREFIX, PREFIX_LENGTH) == 0 &&
           hash[PREFIX_LENGTH + strspn(hash + PREFIX_LENGTH, "0123456789abcdef")] == '\0';
}

const char *token_new_secret(struct arena *arena)
{
    uint8_t bytes[SECRET_BYTES];
    char text[sodium_base64_ENCODED_LEN(SECRET_BYTES, SECRET_ENCODING)];

    crypto_prepare();
    randombytes_buf(bytes, sizeof bytes);
    sodium_bin2base64(text, sizeof text, bytes, sizeof bytes, SECRET_ENCODING);
    return arena_format(arena, "settle_%s", text);
}

void token_hash(const char *secret, char hash[TOKEN_HASH_SIZE])
{
    uint8_t digest[crypto_hash_sha256_BYTES];

    crypto_prepare();
    crypto_hash_sha256(digest, (const uint8_t *)secret, strlen(secret));
    sodium_bin2hex(stpcpy(hash, HASH_PREFIX), TOKEN_HASH_SIZE - PREFIX_LENGTH, digest,
                   sizeof digest);
}
