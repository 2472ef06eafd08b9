/* Makes OpenSSL fail to begin a connection, as it does when memory runs out. */
#include <stddef.h>

void *SSL_new(void *context);

void *SSL_new(void *context)
{
    (void)context;
    return NULL;
}
