#include "slurm/parser.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net/io.h"
#include "util/limits.h"
#include "util/text.h"

void parser_make_mark(char mark[PARSER_MARK_SIZE])
{
    char token[TOKEN_LEN + 1] = "";

    io_make_token(token);
    /* squeue would take a leading digit for the column's width. */
    snprintf(mark, PARSER_MARK_SIZE, "|%.16s", token);
}

/* Cuts the text at the first `end`, and returns what follows that; NULL if there is none. */
static char *cut_at(char *text, const char *end)
{
    char *found = text ? strstr(text, end) : NULL;

    if (!found)
        return NULL;
    *found = '\0';
    return found + strlen(end);
}

bool parser_next_row(char **rest, const char *mark, const char **values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        values[i] = *rest;
        *rest = cut_at(*rest, mark);
        if (!*rest)
            return false;
        if (strcmp(values[i], "(null)") == 0 || strcmp(values[i], "N/A") == 0)
            values[i] = "";
    }
    if (strrchr(values[0], '\n'))
        values[0] = strrchr(values[0], '\n') + 1;
    return text_made_of(values[0], TEXT_DIGITS);
}

static const char *find_value(const char *line, const char *key)
{
    const char *found = strstr(line, key);

    if (!found || text_starts_with(found + strlen(key), "(null)"))
        return "";
    return found + strlen(key);
}

bool parser_next_step(char **rest, struct step_line *step)
{
    while (*rest) {
        char *line = strsep(rest, "\n");
        char *name = cut_at(line, " Name=");
        const char *dot = line + strcspn(line, ". ");
        if (!name || !text_starts_with(line, "StepId=") || *dot != '.' ||
            !strspn(dot + 1, TEXT_DIGITS))
            continue;
        step->id = (uint32_t)text_number_after(dot, ".");
        step->start = (int64_t)text_number_after(line, " StartTime=");
        step->name = strsep(&name, " ");
        char *nodes = cut_at(line, " NodeList=");
        step->nodes = text_or_empty(strsep(&nodes, " "));
        return true;
    }
    return false;
}

char *parser_find_gpu_lines(char *text, const char *job_name)
{
    char *rest = cut_at(text, " JobName=");

    if (rest && text_starts_with(rest, job_name))
        rest += strlen(job_name);
    cut_at(rest, "\n   MinCPUsNode=");
    return rest;
}

/* Such a line is "     Nodes=n[1-2] CPU_IDs=0 Mem=0 GRES=gpu:a100:2(IDX:0,3),nic:1(IDX:0)". */
bool parser_next_gpu_line(char **rest, struct gpu_line *line)
{
    static const char start[] = "     Nodes=";

    while (*rest) {
        char *text = strsep(rest, "\n");
        if (!text_starts_with(text, start))
            continue;
        char *gres = cut_at(text, " GRES=");
        char *gpus = gres ? strstr(gres, "gpu:") : NULL;
        text += strlen(start);
        line->nodes = strsep(&text, " ");
        line->gres = gpus ? strsep(&gpus, "(, ") : "none";
        return true;
    }
    return false;
}

void parser_get_field(char *value, size_t size, const char *line, const char *key)
{
    const char *found = find_value(line, key);

    snprintf(value, size, "%.*s", (int)strcspn(found, " \n"), found);
}

void parser_get_setting(char *value, size_t size, const char *config, const char *name)
{
    char start[64];

    snprintf(start, sizeof start, "\n%s ", name);
    const char *found = find_value(config, start);
    found += strspn(found, " =");
    if (text_starts_with(found, "(null)"))
        found = "";
    snprintf(value, size, "%.*s", (int)strcspn(found, "\n"), found);
}

uint64_t parser_read_megabytes(const char *size)
{
    char *unit;
    double amount = strtod(size, &unit);

    if (*unit == 'G')
        amount *= KIB;
    else if (*unit == 'T')
        amount *= KIB * KIB;
    if (amount > 0 && amount < UINT32_MAX)
        return (uint64_t)amount;
    return 0;
}
