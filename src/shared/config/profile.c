#include "config/profile.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "util/file.h"
#include "util/limits.h"
#include "util/log.h"
#include "util/text.h"

#define BLANKS " \t"

static int check_line(const char *line, struct error *err)
{
    if (strlen(line) > PROFILE_LINE_MAX)
        return error_set(err, "the line is longer than %zu bytes; shorten it", PROFILE_LINE_MAX);
    for (; *line; line++)
        if ((unsigned char)*line < ' ' && *line != '\t')
            return error_set(err, "the line has a control character; save the file as UTF-8 text");
    return 0;
}

/* A shell would expand these, so passing them on as text would mislead. */
static int refuse_expansion(const char *value, struct error *err)
{
    for (const char *at = value; (at = strchr(at, '$')); at++)
        if (at[1] && strchr(TEXT_ALNUM "_{(", at[1]))
            return error_set(err,
                             "'%.40s' is not expanded; use a {fact}, ^= to prepend to a path, or "
                             "single quotes for a literal $",
                             at);
    return 0;
}

/* Returns the closing quote, after undoing \" and \\ between double quotes. */
static char *unquote(char *open)
{
    char quote = *open;
    char *to = open + 1;
    char *from = open + 1;

    for (; *from && *from != quote; from++) {
        if (quote == '"' && from[0] == '\\' && (from[1] == '"' || from[1] == '\\'))
            from++;
        *to++ = *from;
    }
    if (!*from)
        return NULL;
    *to = '\0';
    return from;
}

static int read_value(char *text, struct rule *rule, char quote, struct error *err)
{
    char *value = text + strspn(text, BLANKS);

    if (quote == '"' || quote == '\'') {
        char *close = unquote(value);
        const char *rest = close ? text_trim(close + 1) : NULL;
        if (!rest || (*rest && *rest != '#'))
            return error_set(err, "the quotes of %.64s do not enclose its value; use one pair",
                             rule->name);
        rule->template = value + 1;
    } else {
        for (char *at = text; *at; at++)
            if (strchr(BLANKS, at[0]) && at[1] == '#')
                at[1] = '\0';
        rule->template = text_trim(text);
    }
    if (quote == '\'')
        return 0;
    return refuse_expansion(rule->template, err);
}

static bool strip_last(char *text, char c)
{
    size_t len = strlen(text);

    if (!len || text[len - 1] != c)
        return false;
    text[len - 1] = '\0';
    return true;
}

static bool starts_with_assignment(const char *text)
{
    size_t name = strspn(text, TEXT_ALNUM "_");

    return text_starts_with(text, "export ") || (name && text[name] == '=');
}

/* Where a shell would end an unquoted value, and go on with something else. NULL if nowhere. */
static const char *find_second_command(const char *value, bool is_export)
{
    for (const char *at = value; (at = strpbrk(at, ";&" BLANKS)); at++) {
        const char *next = at + strspn(at, ";&" BLANKS);
        bool has_separator = strcspn(at, ";&") < (size_t)(next - at);
        if (has_separator && text_starts_with(next, "export "))
            return at;
        /* Without "export" the line is in our own syntax, where a=1;b=2 is a fair value. */
        if (is_export &&
            (starts_with_assignment(next) || (*at == ';' && (!*next || next > at + 1))))
            return at;
    }
    return NULL;
}

static const char *intended_operator(char stray)
{
    if (stray == '?')
        return "?=";
    if (strchr("^+", stray))
        return "^=";
    return "=";
}

/* These load as the text that they are, but their writer most likely meant something else. */
static void doubt_value(const char *text, const struct rule *rule, char quote, bool is_export,
                        struct error *doubt)
{
    const char *comment = strstr(text, " #");
    const char *tick = quote == '\'' ? NULL : strchr(text, '`');
    const char *second = NULL;

    if (quote != '\'' && quote != '"')
        second = find_second_command(text + strspn(text, BLANKS), is_export);
    if (rule->op == RULE_SET && *text && strchr("?^+:=", text[0]) && text[1] &&
        strchr(BLANKS, text[1]))
        error_format(doubt, "'=%c' makes %c part of the value; you may mean %.64s %s value", *text,
                     *text, rule->name, intended_operator(*text));
    else if (tick && (!comment || tick < comment) && strchr(tick + 1, '`'))
        error_format(doubt,
                     "%.40s stays text, since no command is run; use a fact such as {hostname}, or "
                     "single quotes to keep it",
                     tick);
    else if (second && (!comment || second < comment))
        error_format(doubt,
                     "'%.40s' is part of the value of %.64s; give each variable a line of its own, "
                     "or quote the value to keep it",
                     second, rule->name);
}

/* `quote` receives the first character of the value. */
static int read_rule(char *line, struct rule *rule, char *quote, struct error *doubt,
                     struct error *err)
{
    char *equals = strchr(line, '=');

    if (!equals || (equals > line && strchr("+:", equals[-1])))
        return error_set(err,
                         "'%.64s' is not a rule; write NAME = value, NAME ?= value or "
                         "NAME ^= folder",
                         line);
    *equals = '\0';
    line = text_trim(line);
    bool is_export = strncasecmp(line, "export", 6) == 0 && line[6] && strchr(BLANKS, line[6]);
    if (is_export)
        line += 6;

    char *name = text_trim(line);
    rule->op = RULE_SET;
    if (strip_last(name, '?'))
        rule->op = RULE_DEFAULT;
    else if (strip_last(name, '^'))
        rule->op = RULE_PREPEND;
    else if (strip_last(name, '*'))
        rule->op = RULE_MIRROR;
    rule->name = text_trim(name);
    *quote = equals[1 + strspn(equals + 1, BLANKS)];
    doubt_value(equals + 1, rule, *quote, is_export, doubt);
    if (read_value(equals + 1, rule, *quote, err) < 0)
        return -1;
    if (rule->op == RULE_MIRROR && strcmp(rule->template, "*") != 0)
        return error_set(err, "'%.64s*' copies variables; write %.64s* = *", name, name);
    return 0;
}

/* As a shell does in an assignment: at the start and after a colon. */
static void expand_home(struct buf *out, const char *value, const char *home)
{
    buf_puts(out, "");
    for (const char *at = value; *at; at++) {
        if (*at != '~' || (at > value && at[-1] != ':') || (at[1] && !strchr("/:", at[1]))) {
            buf_add(out, at, 1);
            continue;
        }
        for (const char *c = home; *c; c++)
            buf_add(out, (char[]){*c, *c}, strchr("{}", *c) ? 2 : 1);
    }
}

static int parse_line(const struct profile_reader *reader, char *line, const char *origin,
                      struct error *doubt, struct error *err)
{
    struct rule rule = {.origin = origin};
    struct buf value = {0};
    char quote;

    line = text_trim(line);
    if (!*line || *line == '#')
        return 0;
    if (check_line(line, err) < 0 || read_rule(line, &rule, &quote, doubt, err) < 0)
        return -1;
    if (quote != '"' && quote != '\'' && reader->home && *reader->home) {
        expand_home(&value, rule.template, reader->home);
        rule.template = buf_text(&value);
    }
    int rc = buf_check(&value, err) < 0 ? -1 : rules_add(reader->rules, &rule, err);
    buf_free(&value);
    return rc;
}

int profile_parse(const struct profile_reader *reader, const char *name, const char *path,
                  const char *bytes, size_t len, struct error *err)
{
    struct buf text = {0};
    char origin[PROFILE_NAME_SIZE + 16];

    file_decode(&text, bytes, len);
    int rc = buf_check(&text, err);
    char *rest = text.data;
    for (unsigned line = 1; rc == 0 && rest; line++) {
        struct error doubt = {""};
        snprintf(origin, sizeof origin, "%.64s:%u", name, line);
        if (parse_line(reader, strsep(&rest, "\n"), origin, &doubt, err) < 0)
            rc = error_set(err, "%.300s:%u: %s", path, line, err->text);
        else if (doubt.text[0] && reader->warnings)
            buf_printf(reader->warnings, "%.300s:%u: %s\n", path, line, doubt.text);
    }
    buf_free(&text);
    return rc;
}

int profile_read(const struct profile_reader *reader, const char *name, const char *path,
                 struct error *err)
{
    struct buf bytes = {0};
    int rc = file_read(&bytes, path, PROFILE_BYTES_MAX, err);
    bool missing = rc < 0 && (errno == ENOENT || errno == ENOTDIR);

    if (rc == 0)
        rc = profile_parse(reader, name, path, buf_text(&bytes), bytes.len, err);
    buf_free(&bytes);
    if (missing)
        errno = ENOENT;
    else
        errno = 0;
    return rc;
}

void profile_log_warnings(const struct buf *warnings)
{
    for (const char *at = buf_text(warnings); strchr(at, '\n'); at = strchr(at, '\n') + 1)
        log_line(LOG_NOTICE, "%.*s", (int)strcspn(at, "\n"), at);
}
