/* The statements that groups may `call`: NAME.sql in the operator's folder. */
#pragma once

#include "server/common/policy.h"

/* Checks each and puts it in the policy's catalog. */
bool statements_load(const char *folder, struct policy *policy, struct error *error);
