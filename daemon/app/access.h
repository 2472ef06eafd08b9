/* The part of a configuration that says who may come in: tokens, rules and the listener's TLS. */
#pragma once

#include "app/loading.h"

/* After the top-level settings. */
bool access_load(const struct loading *loading);
