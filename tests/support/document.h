/* Group documents for C tests. An apostrophe in a document stands for a double quote. The catalog
 * has the targets default, tenant_b, tenant_a and other, and the statements charge, vacuum and
 * commit. */
#pragma once

#include "base/error.h"
#include "model/spec.h"

/* With double quotes, for the caller to free(). */
char *document_text(const char *document);
/* Checks, reads and binds it as a submit does. NULL if it is refused. */
struct spec *document_try(const char *document, struct error *error);
/* Fails the test if it is refused. */
struct spec *document_accept(const char *document);
/* Fails the test unless it is refused with this code and a message that begins with `start`. */
void document_expect_refusal(const char *document, enum error_code code, const char *start);
