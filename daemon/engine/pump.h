/* What moves the engine on: the pump, which runs after every event, and the timers. */
#pragma once

#include "engine/state.h"

void pump_start(struct engine *engine);
/* Calls the deferred tasks until none is left. */
void pump_run_deferred(struct engine *engine);
void pump_free(struct engine *engine);

/* Takes the stop as far as it can go. */
void stop_review(struct engine *engine);
void stop_free(struct stop *stop);
