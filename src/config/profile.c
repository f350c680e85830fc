#include "config/profile.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "util/limits.h"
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

static int read_value(char *text, struct rule *rule, struct error *err)
{
    char *value = text + strspn(text, BLANKS);
    char quote = *value;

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
    return quote == '\'' ? 0 : refuse_expansion(rule->template, err);
}

static bool strip_last(char *text, char c)
{
    size_t len = strlen(text);

    if (!len || text[len - 1] != c)
        return false;
    text[len - 1] = '\0';
    return true;
}

static int read_rule(char *line, struct rule *rule, struct error *err)
{
    char *equals = strchr(line, '=');

    if (!equals || (equals > line && strchr("+:", equals[-1])))
        return error_set(err,
                         "'%.64s' is not a rule; write NAME = value, NAME ?= value or "
                         "NAME ^= folder",
                         line);
    *equals = '\0';
    line = text_trim(line);
    if (strncasecmp(line, "export", 6) == 0 && line[6] && strchr(BLANKS, line[6]))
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
    if (read_value(equals + 1, rule, err) < 0)
        return -1;
    if (rule->op == RULE_MIRROR && strcmp(rule->template, "*") != 0)
        return error_set(err, "'%.64s*' copies variables; write %.64s* = *", name, name);
    return 0;
}

static int parse_line(struct rules *rules, char *line, const char *origin, struct error *err)
{
    struct rule rule = {.origin = origin};

    line = text_trim(line);
    if (!*line || *line == '#')
        return 0;
    if (check_line(line, err) < 0 || read_rule(line, &rule, err) < 0)
        return -1;
    return rules_add(rules, &rule, err);
}

int profile_parse(struct rules *rules, const char *name, const char *path, const char *bytes,
                  size_t len, struct error *err)
{
    struct buf text = {0};
    char origin[PROFILE_NAME_SIZE + 16];

    text_normalize(&text, bytes, len);
    int rc = buf_check(&text, err);
    char *rest = text.data;
    for (unsigned line = 1; rc == 0 && rest; line++) {
        snprintf(origin, sizeof origin, "%.64s:%u", name, line);
        if (parse_line(rules, strsep(&rest, "\n"), origin, err) < 0)
            rc = error_set(err, "%.300s:%u: %s", path, line, err->text);
    }
    buf_free(&text);
    return rc;
}

int profile_read(struct rules *rules, const char *name, const char *path, struct error *err)
{
    struct buf bytes = {0};
    int rc = buf_read_file(&bytes, path, PROFILE_BYTES_MAX, err);
    bool missing = rc < 0 && (errno == ENOENT || errno == ENOTDIR);

    if (rc == 0)
        rc = profile_parse(rules, name, path, buf_text(&bytes), bytes.len, err);
    buf_free(&bytes);
    errno = missing ? ENOENT : 0;
    return rc;
}
