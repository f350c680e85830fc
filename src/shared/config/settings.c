#include "config/settings.h"

#include <string.h>
#include <strings.h>

#include "plan/template.h"
#include "util/subnet.h"
#include "util/text.h"

#define NAME_CHARACTERS TEXT_ALNUM ".-_"

const struct settings settings_defaults = {
    .port_low = 25000, .port_high = 28999, .timeout = 1800, .grace = 30, .stall = 300};

static const char *const check_modes[] = {
    [CHECK_ON] = "on", [CHECK_STRICT] = "strict", [CHECK_OFF] = "off"};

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
    return copy_word(s->addr, sizeof s->addr, value, NAME_CHARACTERS ":%");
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
    struct subnet subnet;

    if (!copy_word(s->interface, sizeof s->interface, value, NAME_CHARACTERS ":*?[]!/+"))
        return false;
    while (value) {
        const char *choice = strsep(&value, "+");
        if (!*choice ||
            (strchr(choice, '/') ? !subnet_parse(&subnet, choice)
                                 : !strpbrk(choice, "*?[") && strlen(choice) >= INTERFACE_SIZE))
            return false;
    }
    return true;
}

static bool read_timeout(struct settings *s, char *value)
{
    return text_to_u32(value, 1, TIMEOUT_MAX, &s->timeout);
}

static bool read_rendezvous(struct settings *s, char *value)
{
    s->rendezvous_off = strcasecmp(value, "off") == 0;
    return s->rendezvous_off || strcasecmp(value, "on") == 0;
}

static bool read_check(struct settings *s, char *value)
{
    for (enum check_mode mode = CHECK_ON; mode <= CHECK_OFF; mode++) {
        if (strcasecmp(value, check_modes[mode]) == 0) {
            s->check = mode;
            return true;
        }
    }
    return false;
}

static bool read_watch(struct settings *s, char *value)
{
    s->only_records = strcasecmp(value, "record") == 0;
    s->watch = s->only_records || strcasecmp(value, "on") == 0;
    return s->watch || strcasecmp(value, "off") == 0;
}

static bool read_grace(struct settings *s, char *value)
{
    return text_to_u32(value, 0, TIMEOUT_MAX, &s->grace);
}

static bool read_stall(struct settings *s, char *value)
{
    return text_to_u32(value, 0, TIMEOUT_MAX, &s->stall);
}

static bool read_stall_limit(struct settings *s, char *value)
{
    return text_to_u32(value, 0, TIMEOUT_MAX, &s->stall_limit);
}

static bool is_plain_text(const char *text, size_t size)
{
    for (const char *at = text; *at; at++)
        if (text_is_control(at))
            return false;
    return *text && strlen(text) < size;
}

static bool read_progress(struct settings *s, char *value)
{
    TEXT_COPY(s->progress, value);
    return is_plain_text(value, sizeof s->progress);
}

static bool read_restarts(struct settings *s, char *value)
{
    return text_to_u32(value, 0, RESTARTS_MAX, &s->restarts);
}

static bool read_continue(struct settings *s, char *value)
{
    return text_to_u32(value, 0, RESTARTS_MAX, &s->continues);
}

static char *drop_quotes(char *value)
{
    size_t len = strlen(value);

    if (len < 2 || !strchr("\"'", *value) || value[len - 1] != *value)
        return value;
    value[len - 1] = '\0';
    return value + 1;
}

static bool read_command(char command[NODE_CHECK_SIZE], char *value)
{
    value = drop_quotes(value);
    text_copy(command, NODE_CHECK_SIZE, value);
    return is_plain_text(value, NODE_CHECK_SIZE) && !strchr(value, ',');
}

static bool read_notify(struct settings *s, char *value)
{
    return read_command(s->notify, value);
}

static bool read_resume(struct settings *s, char *value)
{
    if (!read_command(s->resume, value))
        return false;
    for (const char *at = s->resume; (at = strpbrk(at, "{}")); at += strlen(RESUME_PATH))
        if (!text_starts_with(at, RESUME_PATH))
            return false;
    return true;
}

static bool is_path_template(const char *value)
{
    struct error unused;

    if (!is_plain_text(value, REPORT_PATH_SIZE) || template_check(value, &unused) < 0)
        return false;
    for (size_t i = 0; facts_describe(i); i++) {
        const char *fact = facts_describe(i)->name;
        if (template_uses(value, fact) && !text_is_one_of(fact, "job_id user"))
            return false;
    }
    return true;
}

static bool read_checkpoint(struct settings *s, char *value)
{
    value = drop_quotes(value);
    TEXT_COPY(s->checkpoint, value);
    return is_path_template(value) && !strchr(value, ',');
}

static bool read_report(struct settings *s, const char *value, enum origin origin)
{
    text_copy(origin == FROM_SITE ? s->site_report : s->report, REPORT_PATH_SIZE, value);
    /* Every user's srun opens the site's file, each from a working folder of its own. */
    return is_path_template(value) && (origin != FROM_SITE || *value == '/');
}

static bool is_profile(const char *name, enum origin origin)
{
    if (!strchr(name, '/'))
        return name[0] != '.' && strlen(name) < PROFILE_NAME_SIZE &&
               text_made_of(name, NAME_CHARACTERS);
    return origin != FROM_SITE && is_plain_text(name, PROFILE_PATH_SIZE);
}

bool settings_add_profile(struct settings *settings, const char *name, enum origin origin)
{
    for (unsigned i = 0; i < settings->profile_count; i++)
        if (strcmp(settings->profiles[i].name, name) == 0)
            return true;
    if (settings->profile_count == PROFILES_MAX || !is_profile(name, origin))
        return false;
    struct profile_choice *choice = &settings->profiles[settings->profile_count++];
    TEXT_COPY(choice->name, name);
    choice->origin = origin;
    return true;
}

#define COMMAND "a shell command of 1 to 1024 bytes; put one that needs a comma in a script"
#define SECONDS "whole seconds from 0 to 604800"

static const struct setting {
    struct setting_info info;
    bool (*read)(struct settings *s, char *value);
    const char *valid; /* NULL: takes no value */
} table[SETTING_COUNT] = {
    [SETTING_ON] = {{"on", "on", "set the variables (the default)", false}, NULL, NULL},
    [SETTING_OFF] = {{"off", "off", "set nothing, and forget your earlier settings", false},
                     NULL,
                     NULL},
    [SETTING_HELP] = {{"help", "help", "print the settings and the site's values", false},
                      NULL,
                      NULL},
    [SETTING_VERBOSE] = {{"verbose", "verbose", "print one summary of the step", true}, NULL, NULL},
    [SETTING_QUIET] = {{"quiet", "quiet", "print no notices; errors stay", true}, NULL, NULL},
    [SETTING_ADDR] = {{"addr", "addr=HOST", "use this as MASTER_ADDR", false},
                      read_addr,
                      "a host name or an IP address, and no port"},
    [SETTING_PORT] = {{"port", "port=N", "use this one port as MASTER_PORT", false},
                      read_port,
                      "N from 1024 to 65535"},
    [SETTING_PORTS] = {{"ports", "ports=LO-HI", "reserve ports here (default 25000-28999)", true},
                       read_ports,
                       "at least 4 ports between 1024 and 65535"},
    [SETTING_INTERFACE] =
        {{"interface", "interface=NAME",
          "the network to use: ib0, ib*, 10.1.0.0/16, ib*+eth0 or auto", true},
         read_interface,
         "a name of up to 15 characters, a pattern (ib*), a subnet (10.1.0.0/16) or auto, "
         "and + between alternatives"},
    [SETTING_TIMEOUT] = {{"timeout", "timeout=SECONDS",
                          "longest wait for the other nodes (default 1800)", true},
                         read_timeout,
                         "whole seconds from 1 to 604800"},
    [SETTING_RENDEZVOUS] = {{"rendezvous", "rendezvous=off",
                             "send nothing; guess the master and the port", true},
                            read_rendezvous,
                            "no other value but on"},
    [SETTING_PROFILE] =
        {{"profile", "profile=NAME", "add a profile's variables; may repeat, and may be ./FILE",
          true},
         NULL,
         "a name of up to 64 letters, digits and . - _, or for users a path of up to 512 "
         "bytes, at most 16 times"},
    [SETTING_CHECK] = {{"check", "check=MODE",
                        "check the network first: on (the default), strict or off", true},
                       read_check,
                       "on, strict or off"},
    [SETTING_WATCH] = {{"watch", "watch", "name the rank that fails or hangs, and end the step",
                        true},
                       read_watch,
                       "no value, or with =off or =record"},
    [SETTING_GRACE] = {{"grace", "grace=SECONDS",
                        "watch: what the other ranks get after a failure (default 30)", true},
                       read_grace,
                       SECONDS},
    [SETTING_STALL] = {{"stall", "stall=SECONDS",
                        "watch: report a step that stands still (default 300; 0 never)", true},
                       read_stall,
                       SECONDS},
    [SETTING_STALL_LIMIT] = {{"stall-limit", "stall-limit=SECONDS",
                              "watch: end a step that stands still (default never)", false},
                             read_stall_limit,
                             SECONDS},
    [SETTING_PROGRESS] = {{"progress", "progress=TEXT",
                           "watch: only lines that contain TEXT count as progress", false},
                          read_progress,
                          "1 to 128 bytes, and no blank or comma"},
    [SETTING_REPORT] =
        {{"report", "report=FILE", "watch: append a line of JSON when the step ends", true},
         NULL,
         "a path of up to 1024 bytes, absolute for a site, with no braces but {job_id} and {user}"},
    [SETTING_RESTARTS] = {{"restarts", "restarts=N",
                           "watch: start the step again after a failure, at most N times", false},
                          read_restarts,
                          "N from 0 to 1000"},
    [SETTING_CONTINUE] = {{"continue", "continue=N",
                           "watch: requeue the job when its time runs out, at most N times", false},
                          read_continue,
                          "N from 0 to 1000"},
    [SETTING_NODE_CHECK] =
        {{"node-check", "node-check=COMMAND",
          "watch: after a failure, run this on each node; a node where it fails is bad", true},
         NULL,
         COMMAND},
    [SETTING_NOTIFY] = {{"notify", "notify=COMMAND",
                         "watch: run this where srun runs, at each event such as a restart", false},
                        read_notify,
                        COMMAND},
    [SETTING_CHECKPOINT] =
        {{"checkpoint", "checkpoint=PATTERN",
          "watch: a glob whose matches are the program's checkpoints", false},
         read_checkpoint,
         "a glob of up to 1024 bytes, with no comma, and no braces but {job_id} and {user}"},
    [SETTING_RESUME] = {{"resume", "resume=WORDS",
                         "watch: add these to the command line when there is a checkpoint", false},
                        read_resume,
                        "1 to 1024 bytes, no comma, and no braces but " RESUME_PATH},
};

const struct setting_info *settings_describe(size_t index)
{
    if (index < SETTING_COUNT)
        return &table[index].info;
    return NULL;
}

enum setting_id settings_find(const char *name)
{
    enum setting_id id = SETTING_ON;

    while (id < SETTING_COUNT && strcasecmp(table[id].info.name, name) != 0)
        id++;
    return id;
}

void settings_list(struct buf *out, enum origin origin)
{
    const char *separator = "";

    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (origin == FROM_SITE && !table[i].info.for_site)
            continue;
        buf_printf(out, "%s%s", separator, table[i].info.form);
        separator = ", ";
    }
}

static int refuse(const char *word, const char *cause, enum origin origin, struct error *err)
{
    struct buf forms = {0};

    settings_list(&forms, origin);
    error_format(err, "'%.80s' %s; use %s", word, cause, buf_text(&forms));
    buf_free(&forms);
    return -1;
}

static bool is_from_earlier_layer(const struct settings *s, enum setting_id id, enum origin origin)
{
    static const int layers[ORIGIN_COUNT] = {
        [FROM_SITE] = 1, [FROM_ENVIRONMENT] = 2, [FROM_JOB] = 3, [FROM_COMMAND] = 4};

    return layers[s->origins[id]] < layers[origin];
}

/* Some settings exclude each other, as verbose and quiet do. The later layer's counts. */
static void drop_rival(struct settings *s, enum setting_id id, enum origin origin)
{
    if (id == SETTING_VERBOSE && is_from_earlier_layer(s, SETTING_QUIET, origin)) {
        s->origins[SETTING_QUIET] = FROM_DEFAULT;
        s->quiet = false;
    } else if (id == SETTING_QUIET && is_from_earlier_layer(s, SETTING_VERBOSE, origin)) {
        s->origins[SETTING_VERBOSE] = FROM_DEFAULT;
        s->verbose = false;
    } else if (id == SETTING_PORTS && is_from_earlier_layer(s, SETTING_PORT, origin)) {
        s->origins[SETTING_PORT] = FROM_DEFAULT;
        s->port = 0;
    }
}

static bool read_value(struct settings *s, enum setting_id id, char *value, enum origin origin)
{
    char on[] = "on";

    if (id == SETTING_WATCH && !value)
        value = on;
    if (id == SETTING_PROFILE)
        return value && settings_add_profile(s, value, origin);
    if (id == SETTING_REPORT)
        return value && read_report(s, value, origin);
    if (id == SETTING_NODE_CHECK)
        return value &&
               read_command(origin == FROM_SITE ? s->site_node_check : s->node_check, value);
    return !table[id].read || (value && table[id].read(s, value));
}

int settings_set(struct settings *settings, const char *word, enum origin origin, struct error *err)
{
    char copy[SETTINGS_TEXT_MAX + 1];
    char *value = copy;

    TEXT_COPY(copy, word);
    enum setting_id id = settings_find(strsep(&value, "="));
    if (id == SETTING_COUNT) {
        TEXT_COPY(settings->unknown_word, word);
        return refuse(word, "is not a setting", origin, err);
    }

    const struct setting *row = &table[id];
    if (origin == FROM_SITE && !row->info.for_site)
        return refuse(word, "is for users only", origin, err);
    if (!row->valid && value)
        return error_set(err, "'%.80s' takes no value; write %s", word, row->info.form);
    if (!read_value(settings, id, value, origin))
        return error_set(err, "'%.80s' is not valid; write %s with %s", word, row->info.form,
                         row->valid);
    if (id == SETTING_OFF)
        *settings = settings_defaults;
    drop_rival(settings, id, origin);
    settings->origins[id] = origin;
    if (id == SETTING_ON || id == SETTING_OFF)
        settings->off = id == SETTING_OFF;
    settings->help |= id == SETTING_HELP;
    settings->verbose |= id == SETTING_VERBOSE;
    settings->quiet |= id == SETTING_QUIET;
    return 0;
}

void settings_write_one(struct buf *out, const struct settings *s, enum setting_id id)
{
    const char *watch_mode = s->only_records ? "record" : NULL;
    const char *const quoted[SETTING_COUNT] = {
        [SETTING_NODE_CHECK] = s->node_check[0] ? s->node_check : s->site_node_check,
        [SETTING_NOTIFY] = s->notify,
        [SETTING_CHECKPOINT] = s->checkpoint,
        [SETTING_RESUME] = s->resume};
    const char *const texts[SETTING_COUNT] = {
        [SETTING_ADDR] = s->addr,
        [SETTING_INTERFACE] = s->interface,
        [SETTING_RENDEZVOUS] = s->rendezvous_off ? "off" : "on",
        [SETTING_CHECK] = check_modes[s->check],
        [SETTING_WATCH] = s->watch ? watch_mode : "off",
        [SETTING_PROGRESS] = s->progress,
        [SETTING_REPORT] = s->report[0] ? s->report : s->site_report,
    };
    const uint32_t *const numbers[SETTING_COUNT] = {
        [SETTING_PORT] = &s->port,         [SETTING_PORTS] = &s->port_low,
        [SETTING_TIMEOUT] = &s->timeout,   [SETTING_GRACE] = &s->grace,
        [SETTING_STALL] = &s->stall,       [SETTING_STALL_LIMIT] = &s->stall_limit,
        [SETTING_RESTARTS] = &s->restarts, [SETTING_CONTINUE] = &s->continues,
    };

    buf_puts(out, table[id].info.name);
    if (texts[id])
        buf_printf(out, "=%s", texts[id]);
    if (numbers[id])
        buf_printf(out, "=%u", *numbers[id]);
    if (id == SETTING_PORTS)
        buf_printf(out, "-%u", s->port_high);
    /* The quotes keep a word of the command from being read as the next setting. */
    if (quoted[id])
        buf_printf(out, "=\"%s\"", quoted[id]);
}

bool settings_is_users(const struct settings *settings, enum setting_id id)
{
    return settings->origins[id] != FROM_DEFAULT && settings->origins[id] != FROM_SITE;
}

bool settings_ask_for_run(const struct settings *settings)
{
    return settings->watch && !settings->only_records &&
           (settings->restarts || settings->continues || settings->checkpoint[0]);
}

uint32_t settings_activity_ms(const struct settings *settings)
{
    /* Output is reported this many times within the shortest stall that matters. */
    enum { REPORTS_PER_STALL = 8, LONGEST_MS = 20000 };
    uint32_t stall = settings->only_records ? 0 : settings->stall;

    if (!stall || (settings->stall_limit && settings->stall_limit < stall))
        stall = settings->stall_limit;
    uint32_t period = stall * (1000 / REPORTS_PER_STALL);
    return period < LONGEST_MS ? period : LONGEST_MS;
}
