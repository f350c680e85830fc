#include "cli/doctor/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "job/fold.h"
#include "util/text.h"

static const char *const level_names[LEVELS] = {"ok", "warning", "error"};

void findings_add(struct findings *findings, enum level level, const char *format, ...)
{
    struct finding *items = array_grow(findings->items, findings->count, sizeof *items);
    char text[ERROR_MAX];
    va_list args;

    if (!items)
        return;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    text_sanitize(text);
    findings->items = items;
    items[findings->count] = (struct finding){strdup(findings->host), level, strdup(text)};
    findings->count += items[findings->count].host && items[findings->count].text;
}

void findings_read(struct findings *findings, char *output)
{
    const char *own_host = findings->host;

    while (output) {
        char *line = strsep(&output, "\n");
        /* srun -l, pdsh and clush put a label of their own in front. */
        for (const char *host = strsep(&line, ":"); line;) {
            const char *word = text_trim(strsep(&line, ":"));
            enum level level = LEVEL_OK;
            while (level < LEVELS && strcmp(word, level_names[level]) != 0)
                level++;
            findings->host = host;
            host = word;
            if (level == LEVELS || !line || !text_made_of(findings->host, TEXT_ALNUM ".-_"))
                continue;
            line = text_trim(line);
            findings_add(findings, level, "%s",
                         level == LEVEL_OK && text_starts_with(line, FINDING_OWN_NAME)
                             ? FINDING_OWN_NAME "an address of its own"
                             : line);
            break;
        }
    }
    findings->host = own_host;
}

static bool are_alike(const struct finding *a, const struct finding *b)
{
    return a->level == b->level && strcmp(a->text, b->text) == 0;
}

#define ALL SIZE_MAX

/* Writes the hosts of the findings that are like number `like`, or of ALL, and marks those. */
static void write_hosts(struct buf *out, const struct findings *findings, size_t like, bool *done)
{
    const char **hosts = calloc(findings->count + 1, sizeof *hosts);
    size_t count = 0;

    for (size_t i = 0; hosts && i < findings->count; i++) {
        if (like != ALL && (done[i] || !are_alike(&findings->items[like], &findings->items[i])))
            continue;
        hosts[count++] = findings->items[i].host;
        done[i] = true;
    }
    buf_truncate(out, 0);
    fold_names(out, hosts, count, 0);
    free(hosts);
}

static void print_one(cJSON *json, const struct finding *finding, const char *hosts)
{
    cJSON *element = json_set_object(json, NULL);

    json_set_text(element, "hosts", hosts);
    json_set_text(element, "level", level_names[finding->level]);
    json_set_text(element, "text", finding->text);
    if (!json)
        printf("%s: %s: %s\n", hosts, level_names[finding->level], finding->text);
}

unsigned findings_print(const struct findings *findings, bool quiet, bool json)
{
    bool *done = calloc(findings->count + 1, sizeof *done);
    unsigned counts[LEVELS] = {0};
    struct buf hosts = {0};

    if (!done)
        return 1;
    cJSON *report = json ? cJSON_CreateObject() : NULL;
    cJSON *elements = json_set_array(report, "findings");
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        if (done[i] || (quiet && finding->level == LEVEL_OK))
            continue;
        write_hosts(&hosts, findings, i, done);
        print_one(elements, finding, buf_text(&hosts));
        counts[finding->level]++;
    }
    write_hosts(&hosts, findings, ALL, done);
    json_set_number(report, "errors", counts[LEVEL_ERROR]);
    json_set_number(report, "warnings", counts[LEVEL_WARNING]);
    if (json)
        json_print(report);
    else if (!quiet)
        printf("%s: %u error%s, %u warning%s\n", buf_text(&hosts), counts[LEVEL_ERROR],
               text_plural(counts[LEVEL_ERROR]), counts[LEVEL_WARNING],
               text_plural(counts[LEVEL_WARNING]));
    buf_free(&hosts);
    free(done);
    return counts[LEVEL_ERROR];
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        free(findings->items[i].host);
        free(findings->items[i].text);
    }
    free(findings->items);
    findings->items = NULL;
    findings->count = 0;
}
