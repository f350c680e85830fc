/*
 * Slurm keeps only the last value of an option, and has no interface to change it. We need every
 * value, as layers, and to pass on their sum. The two variables below are how Slurm 22.05 to 26.05
 * carry the value; the cluster tests fail if that changes.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/profile_dirs.h"
#include "hooks.h"
#include "util/file.h"
#include "util/text.h"

#define TO_NODES "_SLURM_SPANK_OPTION_idr_torch_idr_torch"
#define TO_JOB "SLURM_SPANK_" TO_NODES

/* What sbatch or salloc found in IDR_TORCH_OPTIONS, under a name that survives --export=NONE. */
#define OPTIONS_COPY "SLURM_" OPTIONS_VARIABLE

#define VALUE_SIZE (SETTINGS_TEXT_MAX + 2) /* one over the limit, to be refused later */

static char last[VALUE_SIZE];
static char inherited[VALUE_SIZE];
static bool has_last;
static bool has_inherited;
static struct buf given; /* the command's own values, each with its NUL */
static unsigned given_count;
static bool replacing;
static struct site site_line;

static bool was_given(const char *value)
{
    for (size_t at = 0; at < given.len; at += strlen(given.data + at) + 1)
        if (strcmp(given.data + at, value) == 0)
            return true;
    return false;
}

/*
 * The help is printed here and not in a later hook, since before any hook srun demands a program,
 * and sbatch reads a script.
 */
static void answer_help(const char *value)
{
    struct settings settings = settings_defaults;
    struct error unused;

    if (layers_add(&settings, value, FROM_COMMAND, &unused) == 0 && settings.help)
        help_print(&site_line);
}

static void answer_help_in_sbatch(void)
{
    static const char option[] = "--idr-torch=";
    struct buf bytes = {0};
    const char *start = file_read_kernel(&bytes, "/proc/self/cmdline");

    /* The first word that is no option may be the script, whose arguments are its own. */
    for (const char *word = start + strlen(start) + 1; word < start + bytes.len && *word == '-';
         word += strlen(word) + 1)
        if (text_starts_with(word, option))
            answer_help(word + strlen(option));
    buf_free(&bytes);
}

static int on_option(int id, const char *value, int remote)
{
    (void)id;
    /* Slurm has three spellings for an option that was given with no value. */
    TEXT_COPY(last, value && strcmp(value, "(null)") != 0 ? value : "");
    has_last = true;
    if (remote || replacing)
        return 0;
    /* Slurm reads the inherited value again before each heterogeneous component. */
    if (value && value == getenv(TO_JOB)) {
        TEXT_COPY(inherited, last);
        has_inherited = true;
    } else {
        answer_help(last);
        given_count += !was_given(last);
        buf_add(&given, last, strlen(last) + 1);
    }
    return 0;
}

void option_register(spank_t spank, struct site site)
{
    static char help[768];
    struct spank_option spec = {"idr-torch", "[SETTINGS]", help, 2, 0, on_option};
    struct buf text = {0};

    buf_puts(&text, "[idr-torch] set RANK, WORLD_SIZE, MASTER_ADDR and the rest for PyTorch in "
                    "each task. SETTINGS, with commas between: ");
    settings_list(&text, FROM_COMMAND);
    TEXT_COPY(help, buf_text(&text));
    buf_free(&text);
    spank_option_register(spank, &spec);
    site_line = site;
    if (spank_context() == S_CTX_ALLOCATOR)
        answer_help_in_sbatch();
}

const char *option_last(void)
{
    if (has_last)
        return last;
    return NULL;
}

unsigned option_count(void)
{
    return given_count;
}

static const char *environment_layer(void)
{
    const char *value = getenv(OPTIONS_VARIABLE);

    if (!value || !value[strspn(value, TEXT_BLANKS)])
        value = getenv(OPTIONS_COPY);
    if (value && *value)
        return value;
    return NULL;
}

static int add_layer(struct settings *user, const char *text, enum origin origin, struct error *err)
{
    if (layers_add(user, text, origin, err) == 0)
        return 0;
    profile_dirs_suggest(environ, user->unknown_word, err);
    if (origin == FROM_ENVIRONMENT)
        return error_set(err, OPTIONS_VARIABLE ": %s", err->text);
    return -1;
}

int option_read_layers(struct settings *user, struct error *err)
{
    const char *environment = environment_layer();

    *user = settings_defaults;
    if ((environment && add_layer(user, environment, FROM_ENVIRONMENT, err) < 0) ||
        (has_inherited && add_layer(user, inherited, FROM_JOB, err) < 0) ||
        buf_check(&given, err) < 0)
        return -1;
    for (size_t at = 0; at < given.len; at += strlen(given.data + at) + 1)
        if (add_layer(user, given.data + at, FROM_COMMAND, err) < 0)
            return -1;
    return environment || has_last;
}

int option_send_to_nodes(const char *value, struct error *err)
{
    static char entry[sizeof TO_JOB + VALUE_SIZE];
    static char *only_ours[] = {entry, NULL};
    char **all = environ;

    if (!has_last || strcmp(last, value) != 0) {
        /* It would also reset the other plugins' options, if it saw their variables. */
        snprintf(entry, sizeof entry, TO_JOB "=%s", value);
        replacing = true;
        environ = only_ours;
        internals_reread_options();
        environ = all;
        replacing = false;
    }
    if (!has_last)
        return error_set(err, "this Slurm does not let " OPTIONS_VARIABLE
                              " stand for the flag; add --idr-torch");
    if (setenv(TO_NODES, last, 1) < 0)
        return error_set(err, "out of memory");
    return 0;
}

void option_send_to_job(spank_t spank, const struct settings *user)
{
    const char *environment = getenv(OPTIONS_VARIABLE);
    struct buf value = {0};

    if (environment && environment == environment_layer())
        setenv(OPTIONS_COPY, environment, 1);
    if (!has_last)
        return;
    if ((user->origins[SETTING_OFF] == FROM_JOB || user->origins[SETTING_OFF] == FROM_COMMAND) &&
        !user->off)
        buf_puts(&value, "off,");
    buf_puts(&value, user->off ? "off" : "on,");
    if (!user->off)
        layers_write(&value, user, FROM_JOB, FROM_COMMAND);
    if (!value.failed)
        spank_job_control_setenv(spank, TO_NODES, value.data, 1);
    buf_free(&value);
}
