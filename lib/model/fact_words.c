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
    [REASON_JOB_REJECTED] = "job_rejected", [REASON_ALL_REJECTED] = "all_rejected",
    [REASON_ABORTED] = "aborted",           [REASON_DEPENDENCY] = "dependency",
    [REASON_DEADLINE] = "deadline",         [REASON_DISCONNECTED] = "disconnected",
    [REASON_MAX_FAILURES] = "max_failures", [REASON_UNDONE] = "undone",
};

static const char *const failure_code_names[] = {
    [FAILURE_SQL] = "sql",
    [FAILURE_TIMEOUT] = "timeout",
    [FAILURE_INTERRUPTED] = "interrupted",
    [FAILURE_KEY_CONFLICT] = "key_conflict",
    [FAILURE_RESULT] = "result",
    [FAILURE_ROW_COUNT] = "row_count",
    [FAILURE_CUT] = "cut",
    [FAILURE_LIMIT] = "limit",
    [FAILURE_JOURNAL_AHEAD] = "journal_ahead",
    [FAILURE_BUSY] = "busy",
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

const char *verdict_name(enum verdict verdict)
{
    return verdict_names[verdict];
}

bool verdict_parse(const char *name, enum verdict *verdict)
{
    return word_parse(verdict_names, COUNT_OF(verdict_names), name, verdict);
}

const char *job_state_name(enum job_state state)
{
    return job_state_names[state];
}

bool job_state_parse(const char *name, enum job_state *state)
{
    return word_parse(job_state_names, COUNT_OF(job_state_names), name, state);
}

const char *effect_name(enum effect effect)
{
    return effect_names[effect];
}

bool effect_parse(const char *name, enum effect *effect)
{
    return word_parse(effect_names, COUNT_OF(effect_names), name, effect);
}

const char *reason_code_name(enum reason_code code)
{
    return reason_code_names[code];
}

bool reason_code_parse(const char *name, enum reason_code *code)
{
    return word_parse(reason_code_names, COUNT_OF(reason_code_names), name, code);
}

const char *failure_code_name(enum failure_code code)
{
    return failure_code_names[code];
}

bool failure_code_parse(const char *name, enum failure_code *code)
{
    return word_parse(failure_code_names, COUNT_OF(failure_code_names), name, code);
}

const char *event_type_name(enum event_type type)
{
    return event_type_names[type];
}

bool event_type_parse(const char *name, enum event_type *type)
{
    return word_parse(event_type_names, COUNT_OF(event_type_names), name, type);
}
