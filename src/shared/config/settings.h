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
/* What resume= may have in braces. */
#define RESUME_PATH "{checkpoint}"

enum setting_id {
    SETTING_ON,
    SETTING_OFF,
    SETTING_HELP,
    SETTING_VERBOSE,
    SETTING_QUIET,
    SETTING_ADDR,
    SETTING_PORT,
    SETTING_PORTS,
    SETTING_INTERFACE,
    SETTING_TIMEOUT,
    SETTING_RENDEZVOUS,
    SETTING_PROFILE,
    SETTING_CHECK,
    SETTING_WATCH,
    SETTING_GRACE,
    SETTING_STALL,
    SETTING_STALL_LIMIT,
    SETTING_PROGRESS,
    SETTING_REPORT,
    SETTING_RESTARTS,
    SETTING_CONTINUE,
    SETTING_NODE_CHECK,
    SETTING_NOTIFY,
    SETTING_CHECKPOINT,
    SETTING_RESUME,
    SETTING_COUNT
};

/* The layers, from the weakest. */
enum origin { FROM_DEFAULT, FROM_SITE, FROM_ENVIRONMENT, FROM_JOB, FROM_COMMAND, ORIGIN_COUNT };

enum check_mode { CHECK_ON, CHECK_STRICT, CHECK_OFF };

struct profile_choice {
    char name[PROFILE_PATH_SIZE]; /* a file if it has a slash */
    enum origin origin;
};

struct settings {
    enum origin origins[SETTING_COUNT];
    char unknown_word[PROFILE_PATH_SIZE]; /* after an error: the word that is no setting, or "" */
    bool off;
    bool help;
    bool verbose;
    bool quiet;
    bool rendezvous_off;
    bool watch;
    bool only_records; /* watch=record */
    enum check_mode check;
    uint32_t port; /* 0: reserve a block */
    uint32_t port_low;
    uint32_t port_high;
    uint32_t timeout;
    uint32_t grace;
    uint32_t stall;       /* 0: never */
    uint32_t stall_limit; /* 0: never */
    uint32_t restarts;
    uint32_t continues;
    char progress[PROGRESS_SIZE];
    char report[REPORT_PATH_SIZE];
    char site_report[REPORT_PATH_SIZE]; /* a user's report= does not replace the site's */
    char node_check[NODE_CHECK_SIZE];
    char site_node_check[NODE_CHECK_SIZE]; /* both run */
    char notify[NODE_CHECK_SIZE];
    char checkpoint[REPORT_PATH_SIZE];
    char resume[NODE_CHECK_SIZE];
    char addr[HOST_SIZE];
    char interface[INTERFACE_SETTING_SIZE];
    unsigned profile_count;
    struct profile_choice profiles[PROFILES_MAX];
};

struct setting_info {
    const char *name;
    const char *form;
    const char *help;
    bool for_site;
};

extern const struct settings settings_defaults;

/* Row `index` of the table, or NULL past its end. */
const struct setting_info *settings_describe(size_t index);

/* The row of a name, or SETTING_COUNT. */
enum setting_id settings_find(const char *name);

/* Appends the forms that `origin` may use, separated by ", ". */
void settings_list(struct buf *out, enum origin origin);

/* Applies one "name" or "name=value". */
int settings_set(struct settings *settings, const char *word, enum origin origin,
                 struct error *err);

/* False past PROFILES_MAX, or for a bad name. */
bool settings_add_profile(struct settings *settings, const char *name, enum origin origin);

/* Appends a setting as settings_set() reads it. Profiles are the caller's to write. */
void settings_write_one(struct buf *out, const struct settings *settings, enum setting_id id);

/* Whether the user has given the setting, as against the site or nobody. */
bool settings_is_users(const struct settings *settings, enum setting_id id);

/* Whether one srun line may have several attempts. */
bool settings_ask_for_run(const struct settings *settings);

/* How often a watched node tells srun of output, in milliseconds; 0 for never. */
uint32_t settings_activity_ms(const struct settings *settings);

#endif
