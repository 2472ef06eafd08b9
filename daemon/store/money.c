#include "store/money.h"

#include <strings.h>

/* A currency without cents shows no decimal mark, but has a comma if points part its thousands. */
static const char mark_sql[] = "SELECT coalesce(substring(1.5::money::text FROM '1([^0-9])5'),"
                               " CASE WHEN 1000::money::text LIKE '%1.000%' THEN ',' ELSE '.' END)";

void store_money_mark(struct pg_request *request, const struct entry *entry)
{
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        if (strcasecmp(entry->settings[i].name, "lc_monetary") == 0) {
            store_add(request, "SELECT set_config('lc_monetary', $1, true)");
            pg_bind_text(request, entry->settings[i].value);
        }
    }
    store_add(request, mark_sql);
}
