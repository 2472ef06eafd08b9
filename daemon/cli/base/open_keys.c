#include "cli/base/open_keys.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/word.h"
#include "cli/base/json_get.h"
#include "json/write.h"

struct open_key {
    char *key;
    struct open_key *next;
};

void open_keys_note(struct open_key **keys, const char *method, struct json answer)
{
    static const char *const owning[] = {"submit", "retry", "undo", "abort", "resume", "wait"};
    if (word_find(owning, COUNT_OF(owning), method) < 0 || !json_has(answer, "settled")) {
        return;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    const char *key = json_get_text(&arena, answer, "key");
    bool settled = json_get_flag(answer, "settled");
    while (*keys && strcmp((*keys)->key, key) != 0) {
        keys = &(*keys)->next;
    }
    struct open_key *found = *keys;
    if (!found && !settled) {
        *keys = memory_zeroed(1, sizeof **keys);
        (*keys)->key = memory_string(key);
    } else if (found && settled) {
        *keys = found->next;
        found->next = NULL;
        open_keys_free(found);
    }
}

void open_keys_send(const struct open_key *keys, settle_client *client)
{
    for (; keys; keys = keys->next) {
        CLEANUP(buffer_free) struct buffer params = {0};
        json_begin_object(&params, NULL);
        json_put_string(&params, "key", keys->key);
        json_put_string(&params, "timeout", "1ms");
        json_put_integer(&params, "limit", 0);
        json_end_object(&params);
        settle_send(client, "wait", params.data);
    }
}

void open_keys_free(struct open_key *keys)
{
    for (struct open_key *next; keys; keys = next) {
        next = keys->next;
        free(keys->key);
        free(keys);
    }
}
