/* The settings of plugstack.conf, of the option and of the command, from one table. */
#ifndef IDR_CONFIG_SETTINGS_H
#define IDR_CONFIG_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/buf.h"
#include "util/limits.h"

#define PORT_LOWEST 1024U
#define PORT_HIGHEST 65535U
#define PORT_BLOCK 4U

struct settings {
    unsigned given; /* one bit for each row of the table */
    bool off;
    bool verbose;
    bool quiet;
    bool rendezvous_off;
    uint32_t port; /* 0: reserve a block */
    uint32_t port_low;
    uint32_t port_high;
    uint32_t timeout;
    char addr[HOST_SIZE];
    char interface[INTERFACE_SIZE];
    unsigned profile_count;
    char profiles[PROFILES_MAX][PROFILE_NAME_SIZE];
};

enum settings_author { SETTINGS_USER, SETTINGS_SITE };

struct setting_info {
    const char *name;
    const char *form;
    const char *help;
    bool for_site;
};

/* Row `index` of the table, or NULL past its end. */
const struct setting_info *settings_describe(size_t index);

/* Appends the forms that `author` may use, separated by ", ". */
void settings_list(struct buf *out, enum settings_author author);

/* Fills `settings` with the defaults and then `text`, which commas or blanks separate. */
int settings_parse(struct settings *settings, const char *text, enum settings_author author,
                   struct error *err);
int settings_parse_words(struct settings *settings, int count, char *const *words,
                         enum settings_author author, struct error *err);

/* Completes the user's settings with the site's. Fails where the user passes a site limit. */
int settings_merge(struct settings *user, const struct settings *site, struct error *err);

#endif
