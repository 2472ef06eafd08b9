#include "base/id.h"

#include <string.h>

#include "base/crypto.h"
#include "base/timestamp.h"

/* Where the usual form puts a dash: before these bytes. */
static bool starts_a_part(size_t byte)
{
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

static _Thread_local uint64_t last_stamp;

/* 48 bits of milliseconds and 12 of a fraction, which rise even if the clock does not. */
static uint64_t next_stamp(void)
{
    uint64_t now_us = (uint64_t)timestamp_now_us();
    uint64_t stamp = (now_us / 1000) << 12 | (now_us % 1000 * 4096 / 1000);
    last_stamp = stamp > last_stamp ? stamp : last_stamp + 1;
    return last_stamp;
}

static uint64_t stamp_of(struct id id)
{
    uint64_t head = 0;
    for (size_t i = 0; i < 8; i++) {
        head = head << 8 | id.bytes[i];
    }
    return (head >> 16) << 12 | (head & 0xfff);
}

void id_follow(struct id id)
{
    last_stamp = stamp_of(id) > last_stamp ? stamp_of(id) : last_stamp;
}

int64_t id_time_us(struct id id)
{
    return (int64_t)(stamp_of(id) >> 12) * US_PER_MS;
}

struct id id_new(void)
{
    struct id id;
    uint64_t stamp = next_stamp();
    uint64_t head = (stamp >> 12) << 16 | 0x7000 | (stamp & 0xfff);
    for (size_t i = 0; i < 8; i++) {
        id.bytes[i] = (uint8_t)(head >> (56 - 8 * i));
    }
    crypto_prepare();
    randombytes_buf(id.bytes + 8, 8);
    id.bytes[8] = (id.bytes[8] & 0x3f) | 0x80;
    return id;
}

bool id_equal(struct id left, struct id right)
{
    return memcmp(left.bytes, right.bytes, sizeof left.bytes) == 0;
}

char *id_format(struct id id, char text[ID_TEXT_SIZE])
{
    char *next = text;
    for (size_t i = 0; i < sizeof id.bytes; i++) {
        if (starts_a_part(i)) {
            *next++ = '-';
        }
        sodium_bin2hex(next, 3, &id.bytes[i], 1);
        next += 2;
    }
    return text;
}

bool id_parse(const char *text, struct id *id)
{
    if (text == NULL || strlen(text) != ID_TEXT_SIZE - 1) {
        return false;
    }
    for (size_t i = 0; i < sizeof id->bytes; i++, text += 2) {
        if (starts_a_part(i) && *text++ != '-') {
            return false;
        }
        if (sodium_hex2bin(&id->bytes[i], 1, text, 2, NULL, NULL, NULL) != 0) {
            return false;
        }
    }
    return true;
}
