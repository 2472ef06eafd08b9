#include "base/checksum.h"

#include "base/crypto.h"

char *checksum_of(struct arena *arena, const char *text, size_t length)
{
    uint8_t digest[crypto_hash_sha256_BYTES];
    crypto_prepare();
    crypto_hash_sha256(digest, (const uint8_t *)text, length);
    return sodium_bin2hex(arena_text(arena, 2 * sizeof digest), 2 * sizeof digest + 1, digest,
                          sizeof digest);
}
