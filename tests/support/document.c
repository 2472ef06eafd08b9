#include "support/document.h"

#include "base/memory.h"
#include "protocol/spec_json.h"
#include "support/unit.h"

static const char *const targets[] = {"default", "tenant_b", "tenant_a", "other"};
static const struct setting statements[] = {
    {"charge", "INSERT INTO charges VALUES ($1)"},
    {"vacuum", "VACUUM"},
    {"commit", "COMMIT"},
};
static const struct catalog catalog = {targets, COUNT_OF(targets), statements,
                                       COUNT_OF(statements)};

char *document_text(const char *document)
{
    char *text = memory_string(document);
    for (char *at = text; *at != '\0'; at++) {
        if (*at == '\'') {
            *at = '"';
        }
    }
    return text;
}

struct spec *document_try(const char *document, struct error *error)
{
    CLEANUP(memory_release) char *text = document_text(document);
    struct json group;
    if (!json_check(text, strlen(text), &group, error) || !json_check_content(group, "", error)) {
        return NULL;
    }
    struct spec *spec = spec_from_json(group, error);
    if (spec != NULL && !spec_bind(spec, &catalog, error)) {
        spec_free(spec);
        return NULL;
    }
    return spec;
}

struct spec *document_accept(const char *document)
{
    struct error error;
    struct spec *spec = document_try(document, &error);
    if (spec == NULL) {
        fail_msg("%.300s was refused: %s", document, error.message);
    }
    return spec;
}

void document_expect_refusal(const char *document, enum error_code code, const char *start)
{
    CLEANUP(memory_release) char *expected = document_text(start);
    struct error error = {0};
    if (document_try(document, &error) != NULL) {
        fail_msg("%.300s was accepted", document);
    }
    if (error.code != code || strncmp(error.message, expected, strlen(expected)) != 0) {
        fail_msg("%.300s gave %s: %s", document, error_code_name(error.code), error.message);
    }
}
