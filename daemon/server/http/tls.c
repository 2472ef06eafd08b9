#include "server/http/tls.h"

#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

static SSL_CTX *context_of(struct tls *tls)
{
    return (SSL_CTX *)tls;
}

/* Left alone, OpenSSL would ask on the terminal. */
static int give_no_passphrase(char *text, int size, int writing, void *was_asked)
{
    (void)size, (void)writing;
    text[0] = '\0';
    *(bool *)was_asked = true;
    return -1;
}

static bool refuse(const char *setting, const char *path, const char *wanted, struct error *error)
{
    unsigned long code = ERR_peek_error();
    const char *reason = ERR_reason_error_string(code);

    if (ERR_SYSTEM_ERROR(code)) {
        return error_set(error, ERROR_INVALID, "%s: %s: %s", setting, path,
                         strerror(ERR_GET_REASON(code)));
    }
    return error_set(error, ERROR_INVALID, "%s: %s is not %s (%s)", setting, path, wanted,
                     reason != NULL ? reason : "no reason given");
}

static bool load_files(SSL_CTX *context, const char *certificate_path, const char *key_path,
                       struct error *error)
{
    bool encrypted = false;

    if (SSL_CTX_use_certificate_chain_file(context, certificate_path) != 1) {
        return refuse("tls_certificate", certificate_path, "a certificate in PEM form", error);
    }
    SSL_CTX_set_default_passwd_cb(context, give_no_passphrase);
    SSL_CTX_set_default_passwd_cb_userdata(context, &encrypted);
    bool loaded = SSL_CTX_use_PrivateKey_file(context, key_path, SSL_FILETYPE_PEM) == 1 &&
                  SSL_CTX_check_private_key(context) == 1;
    SSL_CTX_set_default_passwd_cb_userdata(context, NULL);
    if (encrypted) {
        return error_set(error, ERROR_INVALID, "tls_key: %s has a passphrase; remove it", key_path);
    }
    return loaded || refuse("tls_key", key_path, "that certificate's key in PEM form", error);
}

struct tls *tls_load(const char *certificate_path, const char *key_path, struct error *error)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());

    if (context == NULL) {
        error_set(error, ERROR_INTERNAL, "OpenSSL cannot be set up");
        return NULL;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    /* Tickets serve for resumption; a cache would be memory that a stranger can fill. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    ERR_clear_error();
    if (!load_files(context, certificate_path, key_path, error)) {
        SSL_CTX_free(context);
        context = NULL;
    }
    ERR_clear_error();
    return (struct tls *)context;
}

bool tls_has_expired(struct tls *tls)
{
    return X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(context_of(tls)))) < 0;
}

struct tls *tls_hold(struct tls *tls)
{
    if (tls != NULL) {
        SSL_CTX_up_ref(context_of(tls));
    }
    return tls;
}

void tls_release(struct tls *tls)
{
    SSL_CTX_free(context_of(tls));
}

struct bufferevent *tls_accept(struct tls *tls, struct event_base *base)
{
    SSL *session = SSL_new(context_of(tls));

    ERR_clear_error();
    return session == NULL
               ? NULL
               : bufferevent_openssl_socket_new(base, -1, session, BUFFEREVENT_SSL_ACCEPTING,
                                                BEV_OPT_CLOSE_ON_FREE);
}
