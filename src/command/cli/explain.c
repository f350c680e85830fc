#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <unistd.h>

#include "base/json.h"
#include "cli/cli.h"
#include "cli/doctor/site.h"
#include "cli/launch/find.h"
#include "cli/launch/launchers.h"
#include "cli/quote.h"
#include "config/profile_dirs.h"
#include "plan/builtin.h"
#include "plan/marker.h"
#include "util/env.h"
#include "util/text.h"

#define NAME_WIDTH 24
#define VALUE_WIDTH 18

enum format { TABLE, JSON, SHELL };

struct printer {
    enum format format;
    cJSON *variables;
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
        cJSON *variable = json_set_object(printer->variables, name);
        json_set_text(variable, "value", value);
        json_set_text(variable, "origin", origin);
    } else {
        printf("%-*s ", NAME_WIDTH, name);
        quote_for_terminal(value ? value : "(unset)", VALUE_WIDTH);
        putchar(' ');
        quote_for_terminal(origin, 0);
        putchar('\n');
    }
}

static void describe_origin(struct error *text, const char *name, const char *origin,
                            const char *remark)
{
    const char *template = "";

    for (size_t i = 0; builtin_rule(i); i++)
        if (strcmp(builtin_rule(i)->name, name) == 0)
            template = builtin_rule(i)->template;
    if (*origin)
        error_format(text, "profile %s%s", origin, remark);
    else
        error_format(text, "built-in %s%s", template, remark);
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

static void write_json_settings(cJSON *settings, char *records)
{
    struct setting_record record;

    while (layers_next_record(&records, &record)) {
        cJSON *setting = json_set_object(settings, NULL);
        json_set_text(setting, "setting", record.setting);
        json_set_text(setting, "origin", record.origin);
    }
}

static void print_settings(char *records)
{
    struct buf text = {0};

    layers_explain_records(&text, records);
    if (text.len) {
        fputs("# settings: ", stdout);
        quote_for_terminal(text.data, 0);
        putchar('\n');
    }
    buf_free(&text);
}

static void print_head(cJSON *json, const struct launch *launch)
{
    struct buf records = {0};

    if (launch->scope != PLAN_FRESH)
        marker_get_settings(&records, getenv(MARKER_VARIABLE));
    buf_puts(&records, buf_text(&launch->settings_text));
    if (json) {
        json_set_text(json, "source", launch->source);
        write_json_settings(json_set_array(json, "settings"), records.data);
    } else {
        printf("# %s\n", launch->source);
        print_settings(records.data);
    }
    buf_free(&records);
}

static void print_all(enum format format, const struct launch *launch, const struct plan *plan)
{
    cJSON *json = format == JSON ? cJSON_CreateObject() : NULL;

    print_head(json, launch);
    struct printer printer = {format, json_set_object(json, "variables")};
    if (format == TABLE)
        print_row(&printer, "VARIABLE", "VALUE", "ORIGIN");
    if (launch->scope != PLAN_FRESH)
        print_kept(&printer, plan);
    for (size_t i = 0; i < plan->count; i++)
        print_item(&printer, &plan->items[i]);
    if (json)
        json_print(json);
}

struct question {
    enum format format;
    struct example_step example;
    bool has_example;
    bool with_site;
    const char *plugstack;
};

/* With the site's line we answer for srun, which reads IDR_TORCH_OPTIONS too. */
static int read_settings(struct settings *settings, const struct question *question, int count,
                         char **words, struct error *err)
{
    const char *options = question->with_site ? env_get_or(environ, OPTIONS_VARIABLE, "") : "";
    struct settings site = settings_defaults;

    *settings = settings_defaults;
    if (layers_add(settings, options, FROM_ENVIRONMENT, err) < 0)
        return error_set(err, OPTIONS_VARIABLE ": %s", err->text);
    if (count && layers_add_words(settings, count, words, FROM_COMMAND, err) < 0) {
        profile_dirs_suggest(environ, settings->unknown_word, err);
        return -1;
    }
    if (!question->with_site || settings->off)
        return 0;
    if (site_read_settings(&site, question->plugstack, err) < 0)
        return -1;
    return layers_merge(settings, &site, err);
}

/* Returns an exit code. */
static int make_plan(struct plan *plan, struct launch *launch, const struct question *question,
                     struct error *err)
{
    /* A preview must not depend on this host's interfaces and ports. */
    bool is_example = question->has_example || question->with_site;

    if (launch_begin(launch, err) < 0)
        return EXIT_USAGE;
    if (launch->settings.off) {
        launch->source = "off: nothing is set";
        return EXIT_SUCCESS;
    }
    if (is_example && launch_example(launch, &question->example, err) < 0)
        return EXIT_USAGE;
    if ((!is_example && launch_find(launch, false, err) < 0) ||
        plan_make(plan, &launch->facts, &launch->rules, launch->scope, err) < 0)
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

static bool read_options(struct question *question, int argc, char **argv)
{
    enum { NODES = 1, TASKS, GPUS, RANK, PLUGSTACK, SITE, AS_JSON, AS_SHELL };
    static const struct option options[] = {
        {"nodes", required_argument, NULL, NODES},
        {"tasks-per-node", required_argument, NULL, TASKS},
        {"gpus-per-node", required_argument, NULL, GPUS},
        {"rank", required_argument, NULL, RANK},
        {"plugstack", required_argument, NULL, PLUGSTACK},
        {"site", no_argument, NULL, SITE},
        {"json", no_argument, NULL, AS_JSON},
        {"shell", no_argument, NULL, AS_SHELL},
        {0},
    };
    struct example_step *example = &question->example;
    const char **const values[] = {[NODES] = &example->nodes,
                                   &example->tasks_per_node,
                                   &example->gpus_per_node,
                                   &example->rank,
                                   &question->plugstack};
    int id;

    while ((id = cli_next_option(argc, argv, options)) > 0 && id != '?') {
        if (id <= PLUGSTACK)
            *values[id] = optarg;
        if (id >= AS_JSON)
            question->format = id == AS_JSON ? JSON : SHELL;
        question->has_example |= id <= RANK;
        question->with_site |= id == PLUGSTACK || id == SITE;
    }
    return id != '?';
}

int command_explain(int argc, char **argv)
{
    struct question question = {TABLE, {0}, false, false, NULL};
    struct launch launch = {0};
    struct plan plan = {0};
    struct error err;

    if (!read_options(&question, argc, argv))
        return EXIT_USAGE;
    int code = read_settings(&launch.settings, &question, argc - optind, argv + optind, &err) < 0
                   ? EXIT_USAGE
                   : make_plan(&plan, &launch, &question, &err);
    if (code == EXIT_SUCCESS)
        print_all(question.format, &launch, &plan);
    plan_free(&plan);
    launch_free(&launch);
    if (code == EXIT_SUCCESS)
        return code;
    return cli_fail(code, &err);
}
