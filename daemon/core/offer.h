/* What a node asks the home for, and what it learns from the answer. It knows which ranks have
 * groups there, and offers room to those that run low: by priority, and then in turn. It does not
 * know the tenants, so the home goes round those. One offer is out at a time. */
#pragma once

#include "core/admission.h"

/* Adds to what is known to wait in the home. Says whether that has changed `wake_at_us`. */
bool offer_expect(struct admission *admission, const struct outlook *outlook, struct moment now);
/* The home may have groups that the node does not know of, or that have to be stopped. */
void offer_hurry(struct admission *admission);
/* `wake_at_us` has come. */
void offer_wake(struct admission *admission);
/* Whether to make an offer now. Ask after every event. */
bool offer_is_due(const struct admission *admission);
/* The result lasts until the next call, which takes the place of an offer that had no answer. */
const struct offer *offer_make(struct admission *admission);

struct answer {
    uint32_t count; /* of the groups, which have been added */
    const struct visit *visits;
    size_t visit_count;
    struct outlook outlook; /* what is left */
};

/* The result is as for offer_expect. */
bool offer_answered(struct admission *admission, const struct answer *answer, struct moment now);
