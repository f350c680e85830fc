/*
 * Words are read from the left. We pass over a wrapper only by its known syntax: an option that we
 * do not know may or may not take the next word, so the search ends there with no answer.
 */
#include "program/command.h"

#include <string.h>

#include "util/text.h"

static const char shells[] = "sh bash dash zsh";
static const char preparations[] = "export unset set cd source . module ml ulimit echo";

static const struct wrapper {
    const char *names;
    const char *subcommands; /* one of these follows the name */
    const char *switches;
    const char *options; /* these take a value */
    unsigned operands;   /* that stand before the command, such as an image */
} wrappers[] = {
    {"env", "", "- -i -v --ignore-environment", "-u -C --unset --chdir", 0},
    {"exec nohup", "", "-c -l", "-a", 0},
    {"time", "", "-p -v -a --verbose --append", "-f -o --format --output", 0},
    {"timeout", "", "-v --verbose --foreground --preserve-status", "-k -s --kill-after --signal",
     1},
    {"nice", "", "", "-n --adjustment", 0},
    {"stdbuf", "", "", "-i -o -e --input --output --error", 0},
    {"numactl", "", "-l -a --localalloc --all",
     "-i -m -p -N -C --interleave --membind --preferred --cpunodebind --physcpubind", 0},
    {"taskset", "", "-a -c --cpu-list", "", 1},
    {"apptainer singularity", "exec",
     "--nv --nvccli --rocm -e --cleanenv -c --contain -C --containall --no-home --writable-tmpfs "
     "-w --writable -f --fakeroot -u --userns --compat --sharens",
     "-B --bind -H --home -o --overlay -W --workdir --env --env-file --pwd --cwd --mount "
     "--no-mount",
     1},
    {"uv", "run", "-q --no-sync --frozen --locked --offline --active --no-project --no-dev",
     "-p --python --with --extra --group --project --directory --env-file", 0},
    {"pixi poetry", "run", "--frozen --locked", "-e --environment --manifest-path", 0},
    {"conda mamba micromamba", "run", "--no-capture-output --live-stream",
     "-n -p --name --prefix --cwd", 0},
    {"nsys", "profile launch", "",
     "-o -t -s -f -c -w -x -y -d --output --trace --sample --force-overwrite --capture-range "
     "--stats",
     0},
};

static const struct wrapper *find_wrapper(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (text_is_one_of(name, wrappers[i].names))
            return &wrappers[i];
    return NULL;
}

bool command_is_shell(const char *name)
{
    return text_is_one_of(name, shells);
}

bool command_is_wrapper(const char *name)
{
    return command_is_shell(name) || find_wrapper(name);
}

static void add_word(struct command *command, const char *word)
{
    if (command->count < COMMAND_WORDS_MAX)
        command->items[command->count++] = word;
}

/* Enough of a shell's syntax to find the commands. Quotes are dropped, and variables stay. */
static void split_script(struct command *command, const char *script)
{
    char *to = command->text;
    char *word = to;
    char quote = '\0';

    for (const char *at = script; to < command->text + sizeof command->text - 1; at++) {
        if (*at && (*at == quote || (!quote && strchr("\"'", *at)))) {
            quote = (char)(quote ? '\0' : *at);
            continue;
        }
        bool continues_line = *at == '\\' && at[1] == '\n';
        bool is_redirection = *at == '&' && at > script && at[-1] == '>';
        bool ends_command = !is_redirection && strchr(";&|\n", *at);
        bool ends_word = continues_line || ends_command || strchr(TEXT_BLANKS, *at);
        if (*at && (quote || !ends_word)) {
            *to++ = *at;
            continue;
        }
        if (to > word)
            add_word(command, word);
        *to++ = '\0';
        word = to;
        if (!*at)
            return;
        if (ends_command)
            add_word(command, NULL);
        at += continues_line;
    }
}

/* The script's command after the one that `at` is in, or NULL. */
static const char *const *next_command(const struct command *command, const char *const *at)
{
    while (*at)
        at++;
    for (; at < command->items + command->count; at++)
        if (*at)
            return at;
    return NULL;
}

static bool is_assignment(const char *word)
{
    return *word != '=' && word[strspn(word, TEXT_ALNUM "_")] == '=';
}

static bool is_preparation(const char *const *at)
{
    while (*at && is_assignment(*at))
        at++;
    return !*at || text_is_one_of(*at, preparations) || (at[1] && strcmp(at[1], "activate") == 0);
}

/* Returns the script's first command that does more than prepare the environment, or NULL. */
static const char *const *enter_script(struct command *command, const char *script)
{
    const char *const *at = command->items;

    split_script(command, script);
    command->is_followed = false;
    while (is_preparation(at)) {
        at = next_command(command, at);
        if (!at)
            return NULL;
    }
    command->is_followed = next_command(command, at);
    return at;
}

/* How many words the option takes up, or 0 if we do not know it. */
static unsigned option_length(const struct wrapper *wrapper, const char *word)
{
    const char letter[] = {word[0], word[1], '\0'};

    if (text_is_one_of(word, wrapper->options))
        return 2;
    if (text_is_one_of(word, wrapper->switches) || strcmp(word, "--") == 0)
        return 1;
    /* The value is in the same word: --bind=/data, or -oL. */
    if (word[1] == '-')
        return strchr(word, '=') ? 1 : 0;
    if (text_is_one_of(letter, wrapper->options))
        return 1;
    return 0;
}

/* `at` follows the wrapper's name. Returns the command that the wrapper starts, or NULL. */
static const char *const *pass_wrapper(const struct wrapper *wrapper, const char *const *at)
{
    if (*wrapper->subcommands && (!*at || !text_is_one_of(*at++, wrapper->subcommands)))
        return NULL;
    while (*at && **at == '-') {
        unsigned length = option_length(wrapper, *at);
        if (!length || !at[length - 1])
            return NULL;
        at += length;
    }
    for (unsigned i = 0; i < wrapper->operands && *at; i++)
        at++;
    return at;
}

static const char *const *pass_own_command(const char *const *at)
{
    while (*at && strcmp(*at, "--") != 0)
        at++;
    if (*at)
        return at + 1;
    return NULL;
}

static bool has_script(const char *const *at)
{
    const char *option = at[1];

    return text_is_one_of(text_base_name(*at), shells) && option && option[0] == '-' &&
           option[1] != '-' && strchr(option, 'c') && at[2];
}

void command_find(struct command *command, char *const *argv)
{
    const char *const *at = (const char *const *)argv;
    bool in_script = false;

    while (at && *at) {
        const char *name = text_base_name(*at);
        if (is_assignment(*at)) {
            at++;
        } else if (!in_script && has_script(at)) {
            in_script = true;
            at = enter_script(command, at[2]);
        } else if (strcmp(name, "idr-torch") == 0) {
            at = pass_own_command(at);
        } else if (find_wrapper(name)) {
            at = pass_wrapper(find_wrapper(name), at + 1);
        } else {
            command->words = at;
            return;
        }
    }
}
