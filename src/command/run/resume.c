#include "run/resume.h"

#include <stdlib.h>
#include <string.h>

#include "program/command.h"
#include "util/env.h"
#include "util/file.h"
#include "util/text.h"

#define SCRIPT_BYTES (256 * KIB)
#define REMEDY "or drop resume= and have it read $IDR_TORCH_CHECKPOINT"

static bool uses_arguments(const char *script)
{
    static const char *const signs[] = {"$@", "$*",  "${@", "${*",   "$1",      "${1",
                                        "$2", "${2", "$#",  "shift", "getopts", NULL};

    return text_has_any(script, signs);
}

static bool is_shell_script(const char *text)
{
    char line[256];
    char *rest = line;

    if (!text_starts_with(text, "#!"))
        return false;
    TEXT_COPY(line, text + strlen("#!"));
    line[strcspn(line, "\n")] = '\0';
    while (rest)
        if (command_is_shell(text_base_name(strsep(&rest, TEXT_BLANKS))))
            return true;
    return false;
}

/*
 * A script that we cannot read here, as one inside a container, is given the benefit of the doubt.
 */
static int check_script(const char *path, bool is_for_shell, struct error *err)
{
    struct buf text = {0};
    struct error unused;
    bool is_script = file_read(&text, path, SCRIPT_BYTES, &unused) == 0 &&
                     (is_for_shell || is_shell_script(buf_text(&text)));
    bool drops_words = is_script && !uses_arguments(buf_text(&text));

    buf_free(&text);
    if (drops_words)
        return error_set(err,
                         "'resume=' would be lost, since %.200s never uses its arguments; pass "
                         "\"$@\" on in it, " REMEDY,
                         path);
    return 0;
}

/* `at` follows the shell's name. The first word after the text of -c becomes $0, and not $1. */
static int check_shell(char *const *at, struct error *err)
{
    bool has_text = false;

    for (; *at && (**at == '-' || **at == '+'); at++) {
        has_text |= (*at)[1] != '-' && strchr(*at, 'c');
        at += (*at)[strlen(*at) - 1] == 'o' && at[1];
    }
    if (*at && !has_text)
        return check_script(*at, true, err);
    if (*at && (!uses_arguments(*at) || !at[1]))
        return error_set(
            err,
            "'resume=' would be lost after 'sh -c TEXT'; write sh -c '... \"$@\"' sh, " REMEDY);
    return 0;
}

int resume_check(char *const *program, struct error *err)
{
    for (char *const *at = program; *at; at++)
        if (strcmp(*at, ":") == 0)
            return error_set(err, "'resume=' would reach only the last program of a heterogeneous "
                                  "step; use one program, " REMEDY);
    /* A wrapper that we do not know may stand before the shell, so every word is tried. */
    for (char *const *at = program; *at && !text_starts_with(text_base_name(*at), "python"); at++) {
        const char *ending = text_or_empty(strrchr(*at, '.'));
        if (command_is_shell(text_base_name(*at)))
            return check_shell(at + 1, err);
        if (strcmp(ending, ".py") == 0)
            return 0;
        if ((at == program && strchr(*at, '/')) ||
            (strcmp(ending, ".sh") == 0 && !strchr(*at, '=')))
            if (check_script(*at, false, err) < 0)
                return -1;
    }
    return 0;
}

char **resume_add_words(char *const *words, const char *setting, const char *path)
{
    struct buf all = {0};

    for (; *words; words++)
        buf_add(&all, *words, strlen(*words) + 1);
    for (const char *at = setting + strspn(setting, TEXT_BLANKS); *at;
         at += strspn(at, TEXT_BLANKS)) {
        while (*at && !strchr(TEXT_BLANKS, *at)) {
            bool is_path = text_starts_with(at, RESUME_PATH);
            buf_add(&all, is_path ? path : at, is_path ? strlen(path) : 1);
            at += is_path ? strlen(RESUME_PATH) : 1;
        }
        buf_add(&all, "", 1);
    }
    return env_in_front(NULL, &all);
}
