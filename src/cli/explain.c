#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/process.h"
#include "cli/quote.h"
#include "plan/marker.h"
#include "util/text.h"

#define NAME_WIDTH 24
#define VALUE_WIDTH 18

enum format { TABLE, JSON, SHELL };

struct printer {
    enum format format;
    unsigned rows;
};

/* A NULL value means unset. */
static void print_row(struct printer *printer, const char *name, const char *value,
                      const char *origin)
{
    if (printer->format == SHELL) {
        printf(value ? "export %s=" : "unset %s", name);
        if (value)
            quote_for_shell(value);
        putchar('\n');
    } else if (printer->format == JSON) {
        printf("%s\n    \"%s\": {\"value\": ", printer->rows ? "," : "", name);
        quote_for_json(value);
        fputs(", \"origin\": ", stdout);
        quote_for_json(origin);
        putchar('}');
    } else {
        printf("%-*s ", NAME_WIDTH, name);
        quote_for_terminal(value ? value : "(unset)", VALUE_WIDTH);
        putchar(' ');
        quote_for_terminal(origin, 0);
        putchar('\n');
    }
    printer->rows++;
}

static void describe_origin(struct error *text, const char *name, const char *origin,
                            const char *remark)
{
    const char *template = "";

    for (size_t i = 0; plan_builtin(i); i++)
        if (strcmp(plan_builtin(i)->name, name) == 0)
            template = plan_builtin(i)->template;
    error_format(text, "%s %s%s", *origin ? "profile" : "built-in", *origin ? origin : template,
                 remark);
}

/* What an earlier plan set, and this one leaves alone. */
static void print_kept(struct printer *printer, const struct plan *plan)
{
    struct buf seen = {0};
    struct mark mark;
    char key[sizeof mark.name + 2];
    struct error origin;
    size_t start;
    size_t len;

    for (const char *at = getenv(MARKER_VARIABLE); marker_next(&at, &mark);) {
        snprintf(key, sizeof key, ";%s;", mark.name);
        if (plan_find(plan, mark.name) || strstr(buf_text(&seen), key))
            continue;
        buf_puts(&seen, key);
        const char *value = getenv(mark.name);
        describe_origin(&origin, mark.name, mark.origin,
                        mark_locate(&mark, value, &start, &len) ? "" : ", and changed since");
        print_row(printer, mark.name, value, origin.text);
    }
    buf_free(&seen);
}

static void print_item(struct printer *printer, const struct plan_item *item)
{
    static const char *const remarks[] = {
        [PLAN_UNSET] = ", which has no value here",
        [PLAN_SET] = "",
        [PLAN_PREPEND] = ", prepended",
        [PLAN_KEEP] = ", but your value stays",
        [PLAN_RESTORE] = "",
    };
    struct error origin = {"without what an enclosing step set"};

    /* Only a shell needs the marker, so that a later step can undo all this. */
    if (strcmp(item->name, MARKER_VARIABLE) == 0 && printer->format != SHELL)
        return;
    if (item->rule)
        describe_origin(&origin, item->name, item->rule->origin, remarks[item->action]);
    print_row(printer, item->name, item->value, origin.text);
}

static void print_all(enum format format, const struct situation *situation,
                      const struct plan *plan)
{
    struct printer printer = {format, 0};

    if (format == JSON)
        printf("{\n  \"source\": \"%s\",\n  \"variables\": {", situation->source);
    else
        printf("# %s\n", situation->source);
    if (format == TABLE)
        print_row(&printer, "VARIABLE", "VALUE", "ORIGIN");
    if (situation->scope != PLAN_FRESH)
        print_kept(&printer, plan);
    for (size_t i = 0; i < plan->count; i++)
        print_item(&printer, &plan->items[i]);
    if (format == JSON)
        puts("\n  }\n}");
}

/* Returns an exit code. */
static int make_plan(struct plan *plan, struct situation *situation,
                     const struct pretence *pretence, struct error *err)
{
    bool pretends =
        pretence->nodes || pretence->tasks_per_node || pretence->gpus_per_node || pretence->rank;

    if (situation->settings.off) {
        situation->source = "off: nothing is set";
        return EXIT_SUCCESS;
    }
    if (pretends && situation_pretend(situation, pretence, err) < 0)
        return EXIT_USAGE;
    if ((!pretends && situation_find(situation, false, err) < 0) ||
        plan_make(plan, &situation->facts, &situation->rules, situation->scope, err) < 0)
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

int command_explain(int argc, char **argv)
{
    enum format format = TABLE;
    struct pretence pretence = {0};
    struct situation situation = {0};
    struct plan plan = {0};
    struct error err;
    int settings = 0;

    for (int i = 0; i < argc; i++) {
        if (strcmp(argv[i], "--json") == 0)
            format = JSON;
        else if (strcmp(argv[i], "--shell") == 0)
            format = SHELL;
        else if (!text_starts_with(argv[i], "--"))
            argv[settings++] = argv[i];
        else if (!cli_option(argv, &i, "--nodes", &pretence.nodes) &&
                 !cli_option(argv, &i, "--tasks-per-node", &pretence.tasks_per_node) &&
                 !cli_option(argv, &i, "--gpus-per-node", &pretence.gpus_per_node) &&
                 !cli_option(argv, &i, "--rank", &pretence.rank))
            return cli_refuse_word(argv[i]);
    }
    int code = situation_begin(&situation, settings, argv, &err) < 0
                   ? EXIT_USAGE
                   : make_plan(&plan, &situation, &pretence, &err);
    if (code == EXIT_SUCCESS)
        print_all(format, &situation, &plan);
    plan_free(&plan);
    situation_free(&situation);
    return code == EXIT_SUCCESS ? code : cli_fail(code, &err);
}
