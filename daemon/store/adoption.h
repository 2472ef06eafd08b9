/* Asking the home what waits there, and adopting some of it. */
#pragma once

#include "model/ownership.h"
#include "store/adoption.sql.h"
#include "store/group_row.h"

void store_outlook(struct pg_request *request, int64_t node);
/* Its strings last as long as the reply. */
struct outlook outlook_read(const struct pg_reply *reply);
void outlook_clear(struct outlook *outlook);

/* The results are those of adopt_groups, adopted_groups and store_outlook. */
void store_adopt(struct pg_request *request, int64_t node, const struct offer *offer);
/* For adopt_groups. */
struct visit visit_read(const PGresult *result, int index);
/* For adopted_groups and waiting_ranks. It has no tenant. */
struct ticket ticket_read(const PGresult *result, int index);

/* For a private daemon. `own` is filled by pg_array_add. The result is that of adopted_groups. */
void store_adopt_own(struct pg_request *request, int64_t node, const struct buffer *own,
                     uint32_t urgent_room, uint32_t room);
/* For own_states. */
struct own_state own_state_read(const PGresult *result, int index);
