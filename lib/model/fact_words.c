#include "base/memory.h"
#include "base/word.h"
#include "model/fact.h"

static const char *const verdict_names[] = {
    [VERDICT_PENDING] = "pending",
    [VERDICT_FULFILLED] = "fulfilled",
    [VERDICT_REJECTED] = "rejected",
};

static const char *const job_state_names[] = {
    [JOB_WAITING] = "waiting",   [JOB_RUNNING] = "running",     [JOB_FULFILLED] = "fulfilled",
    [JOB_REJECTED] = "rejected", [JOB_CANCELLED] = "cancelled",
};

static const char *const effect_names[] = {
    [EFFECT_NONE] = "none",     [EFFECT_PENDING] = "pending", [EFFECT_APPLIED] = "applied",
    [EFFECT_UNDONE] = "undone", [EFFECT_UNKNOWN] = "unknown",
};

static const char *const reason_code_names[] = {
    [REASON_JOB_REJECTED] = "job_rejected",
    [REASON_ALL_REJECTED] = "all_rejected",
    [REASON_ABORTED] = "aborted",
    [REASON_DEADLINE] = "deadline",
    [REASON_DISCONNECTED] = "disconnected",
    [REASON_MAX_FAILURES] = "max_failures",
    [REASON_UNDONE] = "undone",
};

static const char *const failure_code_names[] = {
    [FAILURE_SQL] = "sql",
    [FAILURE_TIMEOUT] = "timeout",
    [FAILURE_INTERRUPTED] = "interrupted",
    [FAILURE_KEY_CONFLICT] = "key_conflict",
    [FAILURE_RESULT] = "result",
    [FAILURE_DEPENDENCY] = "dependency",
    [FAILURE_CANCELLED] = "cancelled",
    [FAILURE_ROLLED_BACK] = "rolled_back",
};

static const char *const event_type_names[] = {
    [EVENT_ACCEPTED] = "accepted",     [EVENT_STARTED] = "started",
    [EVENT_FULFILLED] = "fulfilled",   [EVENT_REJECTED] = "rejected",
    [EVENT_RETRYING] = "retrying",     [EVENT_CANCEL_REQUESTED] = "cancel_requested",
    [EVENT_CANCELLED] = "cancelled",   [EVENT_UNDONE] = "undone",
    [EVENT_RECONCILED] = "reconciled", [EVENT_VERDICT] = "verdict",
    [EVENT_SETTLED] = "settled",
};

/* Defines the pair TYPE_name and TYPE_parse over the table TYPE_names. */
#define DEFINE_WORDS(type)                                                                         \
    const char *type##_name(enum type value)                                                       \
    {                                                                                              \
        return type##_names[value];                                                                \
    }                                                                                              \
    bool type##_parse(const char *name, enum type *value)                                          \
    {                                                                                              \
        int found = word_find(type##_names, COUNT_OF(type##_names), name);                         \
        if (found >= 0) {                                                                          \
            *value = (enum type)found;                                                             \
        }                                                                                          \
        return found >= 0;                                                                         \
    }

DEFINE_WORDS(verdict)
DEFINE_WORDS(job_state)
DEFINE_WORDS(effect)
DEFINE_WORDS(reason_code)
DEFINE_WORDS(failure_code)
DEFINE_WORDS(event_type)
