/* The groups that the node runs, and their writes to the home. */
#pragma once

#include "engine/loaded.h"
#include "engine/writer.h"
#include "store/progress.h"

/* Lasts as long as its `loaded`. */
struct owned {
    bool owes_amendment; /* the row has one that the spec lacks */
    bool started;        /* the core has it, or had */
    int64_t since_us;
    int64_t unstuck_at_us; /* when it last did more than wait; 0 if it came back from a rest */
    size_t bytes;          /* its share of the node's owned_bytes */
    struct job_work *attempts;
    char *hold_trouble; /* why `hold_while` last failed, or NULL */

    struct write write;
    bool writing;
    bool write_wanted;
    bool recording; /* the write that is out carries a record of the core's */
    enum release releasing;
};

/* The node's group with this key, started or not; or NULL. */
struct loaded *owned_find(const struct node *node, const char *key);
/* The same if it has been started and, unless `id` is NULL, is that group. `engine` may have no
 * node. */
struct loaded *owned_running(const struct engine *engine, const char *key, const struct id *id);

/* The home has made the node its owner. It counts as loading until owned_start or owned_give_up. */
void owned_add(struct node *node, struct loaded *loaded);
/* Gives it to the core. */
void owned_start(struct loaded *loaded);
/* Hands back a group that has not been started. */
void owned_give_up(struct loaded *loaded, enum release why);
/* Whether the node's groups take all of max_groups_mb. `engine` may have no node. */
bool owned_memory_is_full(const struct engine *engine);
/* Takes the controls of a row that came through the writer, if the node has that group. */
void owned_take_controls(struct node *node, struct group_row *row);
/* Gives a running group's spec the amendment that it lacks, unless the worker is reading it. */
void owned_amend(struct loaded *loaded);
/* The core has let go of it. */
void owned_unload(struct loaded *loaded);
void owned_drop_all(struct node *node);
/* Stores what has changed in groups that are older than `age_us`, and hands back those that cannot
 * run here. */
void owned_review(struct node *node, int64_t age_us);

/* Has the group's row written: its record if the core has one, and its live text. */
void record_ask(struct loaded *loaded);
