#include "model/step.h"

#include <stdlib.h>

void ending_clear(struct ending *ending)
{
    for (uint32_t i = 0; i < ending->detail_count; i++) {
        detail_free(ending->details[i]);
    }
    free(ending->details);
    ending->details = NULL;
    ending->detail_count = 0;
}
