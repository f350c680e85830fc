#include "config/settings.h"

#include <string.h>

#include "util/text.h"

enum setting_id {
    ON,
    OFF,
    VERBOSE,
    QUIET,
    ADDR,
    PORT,
    PORTS,
    INTERFACE,
    TIMEOUT,
    RENDEZVOUS,
    PROFILE,
    SETTING_COUNT
};

static const struct settings defaults = {.port_low = 25000, .port_high = 28999, .timeout = 1800};

static bool given(const struct settings *s, enum setting_id id)
{
    return s->given & 1U << id;
}

static bool copy_word(char *to, size_t size, const char *value, const char *allowed)
{
    if (strlen(value) >= size || !text_made_of(value, allowed))
        return false;
    text_copy(to, size, value);
    return true;
}

static bool read_addr(struct settings *s, char *value)
{
    size_t len = strlen(value);

    if (len > 2 && value[0] == '[' && value[len - 1] == ']') {
        value[len - 1] = '\0';
        value++;
    }
    /* One colon is HOST:PORT; an IPv6 address has at least two. */
    const char *colon = strchr(value, ':');
    if (colon && !strchr(colon + 1, ':'))
        return false;
    return copy_word(s->addr, sizeof s->addr, value, TEXT_ALNUM ".-_:%");
}

static bool read_port(struct settings *s, char *value)
{
    return text_to_u32(value, PORT_LOWEST, PORT_HIGHEST, &s->port);
}

static bool read_ports(struct settings *s, char *value)
{
    const char *low = strsep(&value, "-");

    return text_to_u32(low, PORT_LOWEST, PORT_HIGHEST, &s->port_low) &&
           text_to_u32(value, s->port_low + PORT_BLOCK - 1, PORT_HIGHEST, &s->port_high);
}

static bool read_interface(struct settings *s, char *value)
{
    return copy_word(s->interface, sizeof s->interface, value, TEXT_ALNUM ".-_:");
}

static bool read_timeout(struct settings *s, char *value)
{
    return text_to_u32(value, 1, TIMEOUT_MAX, &s->timeout);
}

static bool read_rendezvous(struct settings *s, char *value)
{
    text_lower(value);
    s->rendezvous_off = strcmp(value, "off") == 0;
    return s->rendezvous_off || strcmp(value, "on") == 0;
}

static bool add_profile(struct settings *s, const char *name)
{
    for (unsigned i = 0; i < s->profile_count; i++)
        if (strcmp(s->profiles[i], name) == 0)
            return true;
    if (s->profile_count == PROFILES_MAX || name[0] == '.' ||
        !copy_word(s->profiles[s->profile_count], PROFILE_NAME_SIZE, name, TEXT_ALNUM ".-_"))
        return false;
    s->profile_count++;
    return true;
}

static bool read_profile(struct settings *s, char *value)
{
    return add_profile(s, value);
}

static const struct setting {
    struct setting_info info;
    bool (*read)(struct settings *s, char *value); /* NULL: takes no value */
    const char *valid;
} table[SETTING_COUNT] = {
    [ON] = {{"on", "on", "set the variables (the default)", false}, NULL, ""},
    [OFF] = {{"off", "off", "undo an option inherited from sbatch or salloc", false}, NULL, ""},
    [VERBOSE] = {{"verbose", "verbose", "print one summary of the step", true}, NULL, ""},
    [QUIET] = {{"quiet", "quiet", "print no notices; errors stay", true}, NULL, ""},
    [ADDR] = {{"addr", "addr=HOST", "use this as MASTER_ADDR", false},
              read_addr,
              "a host name or an IP address, and no port"},
    [PORT] = {{"port", "port=N", "use this one port as MASTER_PORT", false},
              read_port,
              "N from 1024 to 65535"},
    [PORTS] = {{"ports", "ports=LO-HI", "reserve ports here (default 25000-28999)", true},
               read_ports,
               "at least 4 ports between 1024 and 65535"},
    [INTERFACE] = {{"interface", "interface=NAME", "use this network for the master, Gloo and NCCL",
                    true},
                   read_interface,
                   "one network interface of up to 15 characters, such as ib0"},
    [TIMEOUT] = {{"timeout", "timeout=SECONDS", "longest wait for the other nodes (default 1800)",
                  true},
                 read_timeout,
                 "whole seconds from 1 to 604800"},
    [RENDEZVOUS] = {{"rendezvous", "rendezvous=off", "send nothing; guess the master and the port",
                     true},
                    read_rendezvous,
                    "no other value but on"},
    [PROFILE] = {{"profile", "profile=NAME", "add a profile's variables; may repeat", true},
                 read_profile,
                 "a name of up to 64 letters, digits and . - _ (no path), at most 16 times"},
};

const struct setting_info *settings_describe(size_t index)
{
    return index < SETTING_COUNT ? &table[index].info : NULL;
}

void settings_list(struct buf *out, enum settings_author author)
{
    const char *separator = "";

    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (author == SETTINGS_SITE && !table[i].info.for_site)
            continue;
        buf_printf(out, "%s%s", separator, table[i].info.form);
        separator = ", ";
    }
}

static int refuse(const char *word, const char *cause, enum settings_author author,
                  struct error *err)
{
    struct buf forms = {0};

    settings_list(&forms, author);
    error_format(err, "'%.80s' %s; use %s", word, cause, buf_text(&forms));
    buf_free(&forms);
    return -1;
}

static int apply(struct settings *s, const char *word, enum settings_author author,
                 struct error *err)
{
    char copy[SETTINGS_TEXT_MAX + 1];
    char *value = copy;
    unsigned id = 0;

    TEXT_COPY(copy, word);
    text_lower(strsep(&value, "="));
    while (id < SETTING_COUNT && strcmp(table[id].info.name, copy) != 0)
        id++;
    if (id == SETTING_COUNT)
        return refuse(word, "is not a setting", author, err);

    const struct setting *row = &table[id];
    if (author == SETTINGS_SITE && !row->info.for_site)
        return refuse(word, "is for users only", author, err);
    if (!row->read && value)
        return error_set(err, "'%.80s' takes no value; write %s", word, row->info.form);
    if (row->read && (!value || !row->read(s, value)))
        return error_set(err, "'%.80s' is not valid; write %s with %s", word, row->info.form,
                         row->valid);
    s->given |= 1U << id;
    if (id == ON || id == OFF)
        s->off = id == OFF;
    s->verbose |= id == VERBOSE;
    s->quiet |= id == QUIET;
    return 0;
}

/* Drops quotes, and the blanks in "ports = 2000 - 2999", so that the rest separate settings. */
static void tighten(char *text)
{
    char *to = text;

    for (const char *from = text; *from; from++) {
        char next = from[strspn(from, TEXT_BLANKS)];
        bool glued = next == '=' || next == '-' || (to > text && strchr("=-", to[-1]));
        if (!strchr("\"'", *from) && !(glued && strchr(TEXT_BLANKS, *from)))
            *to++ = *from;
    }
    *to = '\0';
}

int settings_parse(struct settings *settings, const char *text, enum settings_author author,
                   struct error *err)
{
    struct buf plain = {0};
    int rc;

    *settings = defaults;
    if (strnlen(text, SETTINGS_TEXT_MAX + 1) > SETTINGS_TEXT_MAX)
        rc = error_set(err, "'%.40s...' is longer than %zu bytes; give fewer settings", text,
                       SETTINGS_TEXT_MAX);
    else {
        text_normalize(&plain, text, strlen(text));
        rc = buf_check(&plain, err);
    }
    if (rc == 0)
        tighten(plain.data);
    for (char *rest = plain.data; rc == 0 && rest;) {
        const char *word = strsep(&rest, "," TEXT_BLANKS);
        if (*word)
            rc = apply(settings, word, author, err);
    }
    buf_free(&plain);
    return rc;
}

int settings_parse_words(struct settings *settings, int count, char *const *words,
                         enum settings_author author, struct error *err)
{
    struct buf text = {0};

    for (int i = 0; i < count; i++)
        buf_printf(&text, "%s ", words[i]);
    int rc = settings_parse(settings, buf_text(&text), author, err);
    if (rc == 0)
        rc = buf_check(&text, err);
    buf_free(&text);
    if (rc < 0 && author == SETTINGS_SITE)
        error_format(err, "plugstack.conf: %s (an admin must mend this)", err->text);
    return rc;
}

static int check_limits(const struct settings *user, const struct settings *site, struct error *err)
{
    uint32_t low = site->port_low;
    uint32_t high = site->port_high;

    if (given(site, PORTS) && user->port && (user->port < low || user->port > high))
        return error_set(err, "'port=%u' is outside the site's ports=%u-%u; choose one inside",
                         user->port, low, high);
    if (given(site, PORTS) && given(user, PORTS) &&
        (user->port_low < low || user->port_high > high))
        return error_set(err, "'ports=%u-%u' is outside the site's ports=%u-%u; narrow it",
                         user->port_low, user->port_high, low, high);
    if (given(site, TIMEOUT) && given(user, TIMEOUT) && user->timeout > site->timeout)
        return error_set(err, "'timeout=%u' is above the site's timeout=%u; lower it",
                         user->timeout, site->timeout);
    if (site->rendezvous_off && given(user, RENDEZVOUS) && !user->rendezvous_off)
        return error_set(err, "'rendezvous=on' cannot undo the site's rendezvous=off; drop it");
    return 0;
}

int settings_merge(struct settings *user, const struct settings *site, struct error *err)
{
    const struct settings own = *user;

    if (check_limits(user, site, err) < 0)
        return -1;
    if (!own.verbose && !own.quiet) {
        user->verbose = site->verbose;
        user->quiet = site->quiet;
    }
    if (!given(user, PORTS)) {
        user->port_low = site->port_low;
        user->port_high = site->port_high;
    }
    if (!given(user, INTERFACE))
        TEXT_COPY(user->interface, site->interface);
    if (!given(user, TIMEOUT))
        user->timeout = site->timeout;
    user->rendezvous_off |= site->rendezvous_off;

    /* The site's profiles go first, so that the user's rules win. */
    memcpy(user->profiles, site->profiles, sizeof user->profiles);
    user->profile_count = site->profile_count;
    for (unsigned i = 0; i < own.profile_count; i++)
        if (!add_profile(user, own.profiles[i]))
            return error_set(err, "'profile=%s' makes more than %u with the site's; use fewer",
                             own.profiles[i], PROFILES_MAX);
    return 0;
}
