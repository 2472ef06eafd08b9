#include "app/access.h"

#include <netinet/in.h>
#include <string.h>

#include "base/memory.h"
#include "json/write.h"

static bool is_loopback(const struct http_address *address)
{
    const struct sockaddr_in *four = (const struct sockaddr_in *)&address->storage;
    const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)&address->storage;

    return address->storage.ss_family == AF_INET
               ? ntohl(four->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
}

static bool refuse_setting(const struct loading *loading, const char *name, const char *why)
{
    error_set(loading->error, ERROR_INVALID, "%s", why);
    return loading_blame(loading, loading->tree, name, 0);
}

static bool load_tls(const struct loading *loading)
{
    struct config *config = loading->config;
    const struct http_address *address = &config->endpoints.listen;
    bool has_certificate = config->tls_certificate[0] != '\0';

    if (has_certificate != (config->tls_key[0] != '\0')) {
        return refuse_setting(loading, has_certificate ? "tls_certificate" : "tls_key",
                              "tls_certificate and tls_key go together");
    }
    if (address->length == 0) {
        return !(has_certificate || config->tls_by_proxy) ||
               refuse_setting(loading, has_certificate ? "tls_certificate" : "tls_by_proxy",
                              "is for the address of listen, which is not set");
    }
    if (!has_certificate) {
        return config->tls_by_proxy || is_loopback(address) ||
               refuse_setting(loading, "listen",
                              "an address beyond loopback needs tls_certificate and tls_key, or "
                              "tls_by_proxy = true if a proxy in front of it provides TLS");
    }
    if (config->tls_by_proxy) {
        return refuse_setting(loading, "tls_by_proxy",
                              "says that the daemon has no TLS, but tls_certificate is set");
    }
    config->tls = tls_load(config->tls_certificate, config->tls_key, loading->error);
    if (config->tls == NULL) {
        config->tls_failure =
            arena_format(&config->arena, "%s: %s", loading->source->path, loading->error->message);
    } else if (tls_has_expired(config->tls)) {
        buffer_add_format(&config->warnings, "the certificate %s has expired\n",
                          config->tls_certificate);
    }
    return true;
}

static bool load_tokens(const struct loading *loading)
{
    struct policy *policy = loading->config->policy;
    unsigned count = cfg_size(loading->tree, "token");
    struct known_token *tokens = arena_array(&policy->arena, count, sizeof *tokens);

    policy->tokens = tokens;
    for (unsigned i = 0; i < count; i++) {
        cfg_t *section = cfg_getnsec(loading->tree, "token", i);
        tokens[i].name = arena_string(&policy->arena, cfg_title(section));
        if (!token_name_is_valid(tokens[i].name)) {
            return loading_refuse(loading, section, TOKEN_NAME_RULE);
        }
        if (cfg_size(section, "hash") == 0) {
            return loading_refuse(loading, section, "needs a hash; `settle token` prints one");
        }
        if (!loading_assign(loading, section, token_settings, &tokens[i], &policy->arena)) {
            return false;
        }
        if (policy_token(policy, tokens[i].hash) != NULL) {
            return loading_refuse(loading, section, "has the hash of another token");
        }
        policy->token_count++;
    }
    return true;
}

/* A token whose section is gone must stop working at the next reload, so a rule that still names it
 * is no mistake that could keep the old configuration in force. */
static void warn_of_unknown_tokens(const struct loading *loading, const struct rule *rule)
{
    for (size_t i = 0; i < rule->tokens.count; i++) {
        if (cfg_gettsec(loading->tree, "token", rule->tokens.names[i]) == NULL) {
            buffer_add_format(&loading->config->warnings,
                              "the rule \"%s\" names the token \"%s\", which has no section\n",
                              rule->name, rule->tokens.names[i]);
        }
    }
}

/* An empty list reads as "none", and an empty text may be an unset ${VARIABLE}. Both would mean
 * "any". */
static bool has_empty_limit(cfg_t *section, const struct rule *rule)
{
    return (rule->queues.count == 0 && (cfg_getopt(section, "queues")->flags & CFGF_MODIFIED)) ||
           (rule->tenants.count == 0 && (cfg_getopt(section, "tenants")->flags & CFGF_MODIFIED)) ||
           (!rule->priority.given && cfg_size(section, "max_priority") > 0) ||
           (rule->key_prefix[0] == '\0' && cfg_size(section, "key_prefix") > 0);
}

static bool load_rule(const struct loading *loading, cfg_t *section, struct rule *rule)
{
    struct arena *arena = &loading->config->policy->arena;

    rule->name = arena_string(arena, cfg_title(section));
    if (!loading_assign(loading, section, rule_settings, rule, arena)) {
        return false;
    }
    if (has_empty_limit(section, rule)) {
        return loading_refuse(loading, section,
                              "has an empty queues, tenants, max_priority or key_prefix; leave it "
                              "out to allow any");
    }
    if (rule->owner[0] == '\0' && cfg_size(section, "owner") > 0) {
        return loading_refuse(loading, section, "has an empty owner; leave it out for none");
    }
    warn_of_unknown_tokens(loading, rule);
    return rule_fault(rule) == NULL || loading_refuse(loading, section, rule_fault(rule));
}

static bool check_owner(const struct loading *loading, struct caller caller)
{
    return policy_owner(loading->config->policy, &caller, loading->error) != NULL ||
           error_prefix(loading->error, "%s: ", loading->source->path);
}

/* Who is in a Unix group is known only when a process calls. */
static bool check_owners(const struct loading *loading, const struct rule *rule)
{
    struct arena *arena = &loading->config->arena;
    size_t prefix = strlen(CALLER_ROLE);
    /* That role would see the owner's groups in settle.own_groups. */
    bool fine = strncmp(rule->owner, CALLER_ROLE, prefix) != 0 ||
                check_owner(loading, (struct caller){rule->owner, rule->owner + prefix});

    for (size_t i = 0; fine && i < rule->roles.count; i++) {
        const char *role = rule->roles.names[i];
        fine = check_owner(loading,
                           (struct caller){arena_format(arena, CALLER_ROLE "%s", role), role});
    }
    for (size_t i = 0; fine && i < rule->tokens.count; i++) {
        const char *token = rule->tokens.names[i];
        fine = check_owner(
            loading, (struct caller){arena_format(arena, CALLER_TOKEN "%s", token), NULL, token});
    }
    for (size_t i = 0; fine && i < rule->users.count; i++) {
        uint32_t user = rule->users.numbers[i];
        fine = check_owner(
            loading, (struct caller){arena_format(arena, "the Unix user %u", user), .user = user});
    }
    return fine;
}

static bool load_rules(const struct loading *loading)
{
    struct policy *policy = loading->config->policy;
    unsigned count = cfg_size(loading->tree, "allow");
    struct rule *rules = arena_array(&policy->arena, count, sizeof *rules);
    bool fine = true;

    policy->rules = rules;
    policy->rule_count = count;
    for (unsigned i = 0; fine && i < count; i++) {
        fine = load_rule(loading, cfg_getnsec(loading->tree, "allow", i), &rules[i]);
    }
    for (unsigned i = 0; fine && i < count; i++) {
        fine = check_owners(loading, &rules[i]);
    }
    return fine;
}

static const char *list_role_owners(const struct policy *policy, struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer owners = {0};

    json_begin_object(&owners, NULL);
    for (const struct rule *rule = policy->rules; rule < policy->rules + policy->rule_count;
         rule++) {
        for (size_t i = 0; rule->owner[0] != '\0' && i < rule->roles.count; i++) {
            json_put_string(&owners, rule->roles.names[i], rule->owner);
        }
    }
    json_end_object(&owners);
    return arena_string(arena, owners.data);
}

bool access_load(const struct loading *loading)
{
    struct config *config = loading->config;

    if (!load_tokens(loading) || !load_rules(loading)) {
        return false;
    }
    config->engine.role_owners = list_role_owners(config->policy, &config->arena);
    return load_tls(loading);
}
