#include "server/web/cookie.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/crypto.h"
#include "base/memory.h"
#include "base/timestamp.h"

#define NAME "settle="
#define ENCODING sodium_base64_VARIANT_URLSAFE_NO_PADDING

enum {
    LIFETIME_S = 12 * 3600,
    SEAL_BYTES = crypto_secretbox_NONCEBYTES + crypto_secretbox_MACBYTES,
};

static void derive_key(const struct known_token *token, uint8_t key[crypto_secretbox_KEYBYTES])
{
    crypto_prepare();
    crypto_generichash(key, crypto_secretbox_KEYBYTES, (const uint8_t *)token->hash,
                       strlen(token->hash), NULL, 0);
}

/* It has no Path, so that it holds under whatever path a proxy puts the daemon. */
char *cookie_new(const struct known_token *token, const char *secret, bool secure)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const char *content = arena_format(&arena, "%" PRId64 " %s",
                                       timestamp_now_us() / US_PER_SECOND + LIFETIME_S, secret);
    size_t length = SEAL_BYTES + strlen(content);
    size_t text_size = sodium_base64_ENCODED_LEN(length, ENCODING);
    uint8_t *sealed = arena_array(&arena, length, 1);
    uint8_t key[crypto_secretbox_KEYBYTES];

    derive_key(token, key);
    randombytes_buf(sealed, crypto_secretbox_NONCEBYTES);
    crypto_secretbox_easy(sealed + crypto_secretbox_NONCEBYTES, (const uint8_t *)content,
                          strlen(content), sealed, key);
    return memory_format(
        NAME "%s:%s; Max-Age=%d; HttpOnly; SameSite=Strict%s", token->name,
        sodium_bin2base64(arena_array(&arena, text_size, 1), text_size, sealed, length, ENCODING),
        LIFETIME_S, secure ? "; Secure" : "");
}

static bool is_valid(const struct known_token *token, const char *text)
{
    CLEANUP(arena_free) struct arena arena = {0};
    size_t length = strcspn(text, "; ");
    uint8_t *sealed = arena_array(&arena, length + 1, 1);
    char *content = arena_array(&arena, length + 1, 1);
    uint8_t key[crypto_secretbox_KEYBYTES];
    char hash[TOKEN_HASH_SIZE];
    char *secret;

    derive_key(token, key);
    if (sodium_base642bin(sealed, length, text, length, NULL, &length, NULL, ENCODING) != 0 ||
        length <= SEAL_BYTES ||
        crypto_secretbox_open_easy((uint8_t *)content, sealed + crypto_secretbox_NONCEBYTES,
                                   length - crypto_secretbox_NONCEBYTES, sealed, key) != 0) {
        return false;
    }
    int64_t end_s = strtoll(content, &secret, 10);
    token_hash(secret + (*secret == ' '), hash);
    return timestamp_now_us() / US_PER_SECOND < end_s && strcmp(hash, token->hash) == 0;
}

/* A browser sends the cookies of all daemons on a host together, whatever their ports. */
const struct known_token *cookie_token(const struct policy *policy, const char *header)
{
    for (const char *at = header; (at = strstr(at, NAME)) != NULL; at++) {
        const char *name = at + strlen(NAME);
        size_t length = strcspn(name, ":;");
        for (size_t i = 0; name[length] == ':' && i < policy->token_count; i++) {
            const struct known_token *token = &policy->tokens[i];
            if (strlen(token->name) == length && strncmp(token->name, name, length) == 0 &&
                is_valid(token, name + length + 1)) {
                return token;
            }
        }
    }
    return NULL;
}
