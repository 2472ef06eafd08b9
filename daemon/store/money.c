#include "store/money.h"

#include <strings.h>

void store_money_mark(struct pg_request *request, const struct entry *entry)
{
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        if (strcasecmp(entry->settings[i].name, "lc_monetary") == 0) {
            pg_request_query(request,
                             SQL(set_money_locale, .locale = pg_text(entry->settings[i].value)));
        }
    }
    pg_request_query(request, SQL(money_mark));
}
