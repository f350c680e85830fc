#include "config/layers.h"

#include <string.h>

#include "util/normalize.h"
#include "util/text.h"

static const char *const origin_names[ORIGIN_COUNT] = {
    [FROM_SITE] = "plugstack.conf",
    [FROM_ENVIRONMENT] = OPTIONS_VARIABLE,
    [FROM_JOB] = "sbatch or salloc",
    [FROM_COMMAND] = "command line",
};

static bool starts_with_setting(const char *text)
{
    char name[16];

    TEXT_COPY(name, text);
    name[strcspn(name, "=," TEXT_BLANKS)] = '\0';
    return settings_find(name) != SETTING_COUNT;
}

/* Drops quotes, and the blanks in "ports = 2000 - 2999", so that the rest separate settings. */
static void tighten(char *text)
{
    char *to = text;
    bool spaced = false; /* a blank stood before the last '=' */
    char before = '\0';

    for (const char *from = text; *from; from++) {
        char c = *from;
        const char *next = from + strspn(from, TEXT_BLANKS);
        char last = (char)(to > text ? to[-1] : ',');
        /* "addr= verbose" has an empty value. */
        bool empty = last == '=' && !spaced && starts_with_setting(next);
        bool glued = !empty && ((*next && strchr("=-+", *next)) || strchr("=-+", last));
        if (c == '=')
            spaced = before && strchr(TEXT_BLANKS, before);
        if (!strchr("\"'", c) && !(glued && strchr(TEXT_BLANKS, c)))
            *to++ = c;
        before = c;
    }
    *to = '\0';
}

static int add_words(struct settings *settings, char *text, enum origin origin, bool known_only,
                     struct error *err)
{
    tighten(text);
    while (text) {
        const char *word = strsep(&text, "," TEXT_BLANKS);
        if (*word && (!known_only || starts_with_setting(word)) &&
            settings_set(settings, word, origin, err) < 0)
            return -1;
    }
    return 0;
}

/* Finds the first setting whose value may have blanks and quotes. Returns that value, or NULL. */
static char *find_command(char *text, char **word, const char **name)
{
    static const char *const names[] = {"node-check", "notify", "checkpoint", "resume"};

    for (*word = text; **word; ++*word) {
        bool starts_word = *word == text || strchr("," TEXT_BLANKS, (*word)[-1]);
        for (size_t i = 0; starts_word && i < COUNT_OF(names); i++) {
            *name = names[i];
            if (strncasecmp(*word, *name, strlen(*name)) != 0)
                continue;
            char *sign = *word + strlen(*name) + strspn(*word + strlen(*name), TEXT_BLANKS);
            if (*sign == '=')
                return sign + 1 + strspn(sign + 1, TEXT_BLANKS);
        }
    }
    return NULL;
}

/* Whether the text, up to its first comma, is nothing but settings. */
static bool has_only_settings(const char *text)
{
    for (text += strspn(text, TEXT_BLANKS); *text && *text != ',';
         text += strspn(text, TEXT_BLANKS)) {
        if (!starts_with_setting(text))
            return false;
        text += strcspn(text, "," TEXT_BLANKS);
    }
    return true;
}

/*
 * A command keeps its blanks and quotes. It ends at a comma, or where only settings follow, as they
 * do on a line of plugstack.conf. Neither counts inside quotes that open the command.
 */
static size_t measure_command(const char *command)
{
    const char *closing =
        *command && strchr("\"'", *command) ? strchr(command + 1, *command) : NULL;
    size_t len = closing ? (size_t)(closing - command) : 0;

    while (command[len] && command[len] != ',') {
        if (strchr(TEXT_BLANKS, command[len]) && has_only_settings(command + len))
            break;
        len++;
    }
    return len;
}

static int add(struct settings *settings, const char *text, enum origin origin, bool known_only,
               struct error *err)
{
    struct buf plain = {0};
    struct buf command = {0};
    const char *name;
    char *word;

    if (strnlen(text, SETTINGS_TEXT_MAX + 1) > SETTINGS_TEXT_MAX)
        return error_set(err, "'%.40s...' is longer than %zu bytes; give fewer settings", text,
                         SETTINGS_TEXT_MAX);
    text_normalize(&plain, text, strlen(text));
    int rc = buf_check(&plain, err);
    char *rest = plain.data;
    settings->off = false;
    for (char *value; rc == 0 && (value = find_command(rest, &word, &name));) {
        size_t len = measure_command(value);
        buf_truncate(&command, 0);
        buf_printf(&command, "%s=%.*s", name, (int)len, value);
        *word = '\0';
        rc = add_words(settings, rest, origin, known_only, err);
        if (rc == 0)
            rc = settings_set(settings, buf_text(&command), origin, err);
        rest = value + len;
    }
    if (rc == 0)
        rc = add_words(settings, rest, origin, known_only, err);
    buf_free(&plain);
    buf_free(&command);
    return rc;
}

int layers_add(struct settings *settings, const char *text, enum origin origin, struct error *err)
{
    return add(settings, text, origin, false, err);
}

int layers_add_known(struct settings *settings, const char *text, enum origin origin,
                     struct error *err)
{
    return add(settings, text, origin, true, err);
}

int layers_add_words(struct settings *settings, int count, char *const *words, enum origin origin,
                     struct error *err)
{
    struct buf text = {0};

    for (int i = 0; i < count; i++)
        buf_printf(&text, "%s ", words[i]);
    int rc = layers_add(settings, buf_text(&text), origin, err);
    if (rc == 0)
        rc = buf_check(&text, err);
    buf_free(&text);
    if (rc < 0 && origin == FROM_SITE)
        error_format(err, "plugstack.conf: %s (an admin must mend this)", err->text);
    return rc;
}

static bool given(const struct settings *settings, enum setting_id id)
{
    return settings->origins[id] != FROM_DEFAULT;
}

static int check_limits(const struct settings *user, const struct settings *site, struct error *err)
{
    uint32_t low = site->port_low;
    uint32_t high = site->port_high;

    if (given(site, SETTING_PORTS) && user->port && (user->port < low || user->port > high))
        return error_set(err, "'port=%u' is outside the site's ports=%u-%u; choose one inside",
                         user->port, low, high);
    if (given(site, SETTING_PORTS) && given(user, SETTING_PORTS) &&
        (user->port_low < low || user->port_high > high))
        return error_set(err, "'ports=%u-%u' is outside the site's ports=%u-%u; narrow it",
                         user->port_low, user->port_high, low, high);
    if (given(site, SETTING_TIMEOUT) && given(user, SETTING_TIMEOUT) &&
        user->timeout > site->timeout)
        return error_set(err, "'timeout=%u' is above the site's timeout=%u; lower it",
                         user->timeout, site->timeout);
    if (site->rendezvous_off && given(user, SETTING_RENDEZVOUS) && !user->rendezvous_off)
        return error_set(err, "'rendezvous=on' cannot undo the site's rendezvous=off; drop it");
    return 0;
}

/* The user's setting that asks for watch, by name or because it needs it; or SETTING_COUNT. */
static enum setting_id reason_to_watch(const struct settings *s)
{
    if (settings_is_users(s, SETTING_WATCH) && !s->only_records)
        return s->watch ? SETTING_WATCH : SETTING_COUNT;
    if (s->checkpoint[0])
        return SETTING_CHECKPOINT;
    if (s->resume[0])
        return SETTING_RESUME;
    if (s->restarts)
        return SETTING_RESTARTS;
    if (s->continues)
        return SETTING_CONTINUE;
    if (s->node_check[0])
        return SETTING_NODE_CHECK;
    if (s->notify[0])
        return SETTING_NOTIFY;
    if (s->progress[0])
        return SETTING_PROGRESS;
    if (s->report[0] && !settings_is_users(s, SETTING_WATCH))
        return SETTING_REPORT;
    if (s->stall_limit)
        return SETTING_STALL_LIMIT;
    if (s->stall && settings_is_users(s, SETTING_STALL))
        return SETTING_STALL;
    return SETTING_COUNT;
}

int layers_refuse_connection(const struct settings *s, const char *problem, struct error *err)
{
    enum setting_id id = reason_to_watch(s);
    struct buf word = {0};

    if (id == SETTING_COUNT && s->check == CHECK_STRICT && settings_is_users(s, SETTING_CHECK))
        id = SETTING_CHECK;
    if (id == SETTING_COUNT)
        return 0;
    settings_write_one(&word, s, id);
    error_format(err, "'%.80s' %s", buf_text(&word), problem);
    buf_free(&word);
    return -1;
}

/*
 * Under rendezvous=off, a user's setting that needs a connection is refused, and a site's dropped.
 */
static int settle_connection(struct settings *s, struct error *err)
{
    enum setting_id reason = reason_to_watch(s);
    struct error problem;

    if (s->rendezvous_off) {
        error_format(
            &problem,
            "needs a connection to srun, which rendezvous=off (%s) forbids; drop one of them",
            origin_names[s->origins[SETTING_RENDEZVOUS]]);
        if (layers_refuse_connection(s, problem.text, err) < 0)
            return -1;
        s->watch = false;
        s->check = CHECK_OFF;
    } else if (reason != SETTING_COUNT) {
        s->watch = true;
        s->only_records = false;
        s->origins[SETTING_WATCH] = s->origins[reason];
    }
    return 0;
}

int layers_merge(struct settings *user, const struct settings *site, struct error *err)
{
    struct settings merged = *site;
    struct buf word = {0};
    int rc = check_limits(user, site, err);

    /* The weakest layer first, and so the site's profiles before the user's. */
    for (enum origin origin = FROM_ENVIRONMENT; origin < ORIGIN_COUNT; origin++) {
        for (enum setting_id id = SETTING_VERBOSE; rc == 0 && id < SETTING_COUNT; id++) {
            if (id == SETTING_PROFILE || user->origins[id] != origin)
                continue;
            buf_truncate(&word, 0);
            settings_write_one(&word, user, id);
            rc = settings_set(&merged, buf_text(&word), origin, err);
        }
    }
    buf_free(&word);
    for (unsigned i = 0; rc == 0 && i < user->profile_count; i++)
        if (!settings_add_profile(&merged, user->profiles[i].name, user->profiles[i].origin))
            rc = error_set(err, "'profile=%.80s' makes more than %u with the site's; use fewer",
                           user->profiles[i].name, PROFILES_MAX);
    if (rc < 0 || settle_connection(&merged, err) < 0)
        return -1;
    *user = merged;
    return 0;
}

/* Appends each setting of one origin, with `label` before it and a comma after it. */
static void write_origin(struct buf *out, const struct settings *s, enum origin origin,
                         const char *label)
{
    for (enum setting_id id = SETTING_VERBOSE; id < SETTING_COUNT; id++) {
        if (id == SETTING_PROFILE || s->origins[id] != origin)
            continue;
        buf_puts(out, label);
        settings_write_one(out, s, id);
        buf_puts(out, ",");
    }
    for (unsigned i = 0; i < s->profile_count; i++)
        if (s->profiles[i].origin == origin)
            buf_printf(out, "%sprofile=%s,", label, s->profiles[i].name);
}

void layers_write(struct buf *out, const struct settings *settings, enum origin low,
                  enum origin high)
{
    size_t start = out->len;

    for (enum origin origin = low; origin <= high; origin++)
        write_origin(out, settings, origin, "");
    if (out->len > start)
        buf_truncate(out, out->len - 1);
}

void layers_write_records(struct buf *out, const struct settings *settings)
{
    for (enum origin origin = FROM_SITE; origin < ORIGIN_COUNT; origin++)
        write_origin(out, settings, origin, (char[]){(char)('0' + origin), '\0'});
}

bool layers_next_record(char **rest, struct setting_record *record)
{
    while (*rest) {
        const char *word = strsep(rest, ",");
        int origin = *word - '0';
        if (origin > 0 && (size_t)origin < COUNT_OF(origin_names)) {
            *record = (struct setting_record){word + 1, origin_names[origin]};
            return true;
        }
    }
    return false;
}

void layers_explain_records(struct buf *out, char *records)
{
    struct setting_record record;

    for (const char *separator = ""; layers_next_record(&records, &record); separator = ", ")
        buf_printf(out, "%s%s (%s)", separator, record.setting, record.origin);
}

void layers_explain(struct buf *out, const struct settings *settings)
{
    struct buf records = {0};

    layers_write_records(&records, settings);
    layers_explain_records(out, records.data);
    buf_free(&records);
}

void layers_help(struct buf *out)
{
    for (size_t i = 0; settings_describe(i); i++)
        buf_printf(out, "  %-20s %s\n", settings_describe(i)->form, settings_describe(i)->help);
}
