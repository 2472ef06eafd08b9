/* Secrets and signatures as Standard Webhooks specifies them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* The message never shows the secret. */
bool signature_check_secret(const char *secret, struct error *error);
/* The value of the header webhook-signature, for the caller to free. */
char *signature_of(const char *secret, const char *id, int64_t time_s, const char *body);
