#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/quote.h"
#include "config/profile.h"
#include "config/profile_dirs.h"
#include "plan/facts.h"
#include "util/file.h"
#include "util/text.h"

static const char *const folder_names[PROFILE_DIRS] = {"user", "site", "site", "shipped"};

/* A first line that is a comment describes the profile. */
static void print_description(const char *path)
{
    struct buf bytes = {0};
    struct buf text = {0};
    struct error unused;

    file_read(&bytes, path, PROFILE_BYTES_MAX, &unused);
    file_decode(&text, buf_text(&bytes), bytes.len);
    if (buf_text(&text)[0] == '#') {
        text.data[strcspn(text.data, "\n")] = '\0';
        quote_for_terminal(text_trim(text.data + 1), 0);
    }
    buf_free(&bytes);
    buf_free(&text);
}

static void print_profile(void *arg, const char *name, const char *path, int folder)
{
    struct buf *seen = arg;
    char key[PROFILE_NAME_SIZE + 2];

    snprintf(key, sizeof key, "/%s/", name);
    fputs("  ", stdout);
    quote_for_terminal(name, 14);
    printf(" %-8s ", folder_names[folder]);
    bool has_namesake = strstr(buf_text(seen), key);
    if (has_namesake && folder == PROFILES_SHIPPED)
        fputs("(hidden by the one above)", stdout);
    else if (has_namesake)
        fputs("(applied first, and then yours)", stdout);
    else
        print_description(path);
    putchar('\n');
    buf_puts(seen, key);
}

static int list(void)
{
    struct profile_dirs dirs;
    struct buf seen = {0};

    profile_dirs_init(&dirs, environ);
    puts("Profiles:");
    profile_dirs_each(&dirs, print_profile, &seen);
    buf_free(&seen);
    puts("\nFolders, in the order searched:");
    for (int folder = 0; folder < PROFILE_DIRS; folder++) {
        if (folder == PROFILES_OLD_SITE && !dirs.folders[folder][0])
            continue;
        printf("  %-8s ", folder_names[folder]);
        quote_for_terminal(dirs.folders[folder], 0);
        putchar('\n');
    }
    puts("\nFacts:");
    for (size_t i = 0; facts_describe(i); i++) {
        const struct fact_info *fact = facts_describe(i);
        printf("  {%s}%*s %s\n", fact->name, 21 - (int)strlen(fact->name), "", fact->help);
    }
    return EXIT_SUCCESS;
}

/* Shows the rules as they were understood. */
static int check(const char *path)
{
    struct rules rules = {0};
    struct buf warnings = {0};
    const struct profile_reader reader = {&rules, getenv("HOME"), &warnings};
    struct error err;
    int rc = profile_read(&reader, "check", path, &err);

    profile_log_warnings(&warnings);
    buf_free(&warnings);

    for (size_t i = 0; rc == 0 && i < rules.count; i++) {
        const struct rule *rule = &rules.items[i];
        if (rule->op == RULE_MIRROR)
            printf("%s* = ", rule->name);
        else
            printf("%s %s= ", rule->name, rule->op == RULE_SET ? "" : (char[]){(char)rule->op, 0});
        quote_for_terminal(rule->template, 0);
        putchar('\n');
    }
    rules_free(&rules);
    if (rc < 0)
        return cli_fail(EXIT_FAILURE, &err);
    return EXIT_SUCCESS;
}

int command_profiles(int argc, char **argv)
{
    int code = EXIT_SUCCESS;
    struct error err;

    if (argc == 1)
        return list();
    if (argc == 2 || strcmp(argv[1], "check") != 0) {
        error_format(&err, "'profiles %.80s' checks nothing; write idr-torch profiles check FILE",
                     argv[1]);
        return cli_fail(EXIT_USAGE, &err);
    }
    for (int i = 2; i < argc; i++)
        if (check(argv[i]) != EXIT_SUCCESS)
            code = EXIT_FAILURE;
    return code;
}
