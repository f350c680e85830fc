/*
 * Words are read from the left. Wrappers such as env and apptainer are passed over, and the text of
 * "sh -c" is split into commands. Whatever is not recognised ends the search as PROGRAM_OTHER.
 */
#include "program/program.h"

#include <stdio.h>
#include <string.h>

#include "util/limits.h"
#include "util/text.h"

#define WORDS_MAX 256
#define TEXT_MAX (16 * KIB)
#define COMMAND_END ";"

static const struct known {
    enum program_kind kind;
    const char *name;
    const char *commands;
    const char *modules;    /* for python -m */
    const char *subcommand; /* that must follow the command */
    const char *nodes;      /* the options, with dashes for underscores */
    const char *workers;
    const char *rank;
    const char *hosts; /* without one of these it ignores the other tasks */
    uint32_t default_workers;
    bool workers_are_total;
} table[] = {
    {PROGRAM_LAUNCHER, "torchrun", "torchrun", "torch.distributed.run torch.distributed.launch", "",
     "--nnodes", "--nproc-per-node --nproc", "--node-rank", "", 1, false},
    {PROGRAM_LAUNCHER, "accelerate launch", "accelerate", "accelerate.commands.launch", "launch",
     "--num-machines", "--num-processes", "--machine-rank", "", 0, true},
    {PROGRAM_LAUNCHER, "deepspeed", "deepspeed ds", "deepspeed.launcher.runner", "", "--num-nodes",
     "--num-gpus --num-accelerators", "--node-rank", "-H --hostfile --no-ssh", PROGRAM_ALL_GPUS,
     false},
    {PROGRAM_MPI, "MPI",
     "orted prted hydra_pmi_proxy hydra_bstrap_proxy pmi_proxy mpirun mpiexec orterun prterun "
     "mpiexec.hydra mpirun.openmpi mpiexec.openmpi mpirun.mpich mpiexec.mpich horovodrun",
     "", "", "", "", "", "", 0, false},
    {PROGRAM_SLURM, "Slurm", "srun sbatch salloc", "", "", "", "", "", "", 0, false},
};

static const char wrappers[] = "env exec time timeout nice nohup stdbuf numactl taskset apptainer "
                               "singularity uv pixi poetry conda mamba micromamba nsys idr-torch";
static const char shells[] = "sh bash dash zsh";
static const char preparations[] = "export unset set cd source . module ml ulimit echo";
static const char switches[] = "-m --module --no-python --run-path --standalone --use-env --cpu "
                               "--multi-gpu --no-ssh --use-deepspeed --use-fsdp --same-network";

struct words {
    const char *items[WORDS_MAX + 1]; /* ends with NULL */
    size_t count;
    size_t script; /* where the words of a shell's script start */
    char text[TEXT_MAX];
};

static void add_word(struct words *words, const char *word)
{
    if (words->count < WORDS_MAX)
        words->items[words->count++] = word;
}

/* Enough of a shell's syntax to find the commands. Quotes are dropped, and variables stay. */
static void split_script(struct words *words, const char *script)
{
    char *to = words->text;
    char *word = to;

    for (const char *at = script; to < words->text + TEXT_MAX - 1; at++) {
        bool escaped_line = *at == '\\' && at[1] == '\n';
        bool redirection = *at == '&' && at > script && at[-1] == '>';
        bool ends = !redirection && strchr(";&|\n", *at);
        at += escaped_line;
        if (!escaped_line && !ends && !strchr(TEXT_BLANKS, *at)) {
            if (!strchr("\"'", *at))
                *to++ = *at;
            continue;
        }
        if (to > word)
            add_word(words, word);
        *to++ = '\0';
        word = to;
        if (!*at)
            return;
        if (ends)
            add_word(words, COMMAND_END);
    }
}

static void split(struct words *words, char *const *argv)
{
    for (size_t i = 0; argv && argv[i]; i++) {
        const char *option = argv[i + 1];
        if (text_is_one_of(text_base_name(argv[i]), shells) && option && option[0] == '-' &&
            option[1] != '-' && strchr(option, 'c') && argv[i + 2]) {
            words->script = words->count;
            split_script(words, argv[i + 2]);
            return;
        }
        add_word(words, argv[i]);
    }
}

static bool is_end(const char *word)
{
    return !word || strcmp(word, COMMAND_END) == 0;
}

static bool is_script(const char *word)
{
    const char *dot = strrchr(word, '.');

    return dot && text_is_one_of(dot, ".py .sh");
}

static void read_option(struct program *program, const struct known *row, const char *name,
                        const char *value)
{
    uint32_t number;

    program->standalone |= strcmp(name, "--standalone") == 0;
    program->ignores_step &= !text_is_one_of(name, row->hosts);
    if (text_is_one_of(name, row->nodes))
        text_to_u32(value, 1, TASKS_MAX, &program->nodes);
    if (text_is_one_of(name, row->workers))
        program->workers = text_to_u32(value, 1, LOCAL_TASKS_MAX, &number) ? number
                           : text_is_one_of(value, "gpu auto xpu")         ? PROGRAM_ALL_GPUS
                                                                           : 0;
}

static void read_options(struct program *program, const struct known *row, const char *const *at)
{
    bool ranks_are_given = true; /* c10d hands them out by itself */
    char name[32];
    uint32_t rank;

    for (; !is_end(*at) && **at == '-'; at++) {
        const char *word = *at;
        int len = (int)strcspn(word, "=");
        snprintf(name, sizeof name, "%.*s", len, word);
        for (char *c = name; (c = strchr(c, '_'));)
            *c = '-';
        const char *value = word[len] ? word + len + 1 : "";
        if (!word[len] && !text_is_one_of(name, switches) && !is_end(at[1]) && at[1][0] != '-' &&
            !is_script(at[1]))
            value = *++at;
        read_option(program, row, name, value);
        if (strcmp(name, "--rdzv-backend") == 0)
            ranks_are_given = strcmp(value, "static") == 0;
        if (text_is_one_of(name, row->rank) && text_to_u32(value, 0, TASKS_MAX, &rank))
            snprintf(program->fixed_rank, sizeof program->fixed_rank, "%.*s=%u",
                     len < 31 ? len : 31, word, rank);
    }
    if (row->workers_are_total && program->nodes) {
        program->workers /= program->nodes;
        ranks_are_given &= program->nodes > 1;
        program->nodes = 0;
    }
    if (!ranks_are_given || program->standalone || program->nodes == 1)
        program->fixed_rank[0] = '\0';
}

static const struct known *find(const char *word, bool is_module)
{
    for (size_t i = 0; word && i < COUNT_OF(table); i++)
        if (text_is_one_of(text_base_name(word), is_module ? table[i].modules : table[i].commands))
            return &table[i];
    return NULL;
}

static bool is_python(const char *word)
{
    const char *name = text_base_name(word);

    return text_starts_with(name, "python") && !name[6 + strspn(name + 6, TEXT_DIGITS ".")];
}

static const char *const *next_command(const char *const *at)
{
    while (!is_end(*at))
        at++;
    while (*at && is_end(*at))
        at++;
    return at;
}

/* `at` is the command, or the module's name. */
static struct program read_known(const struct known *row, const char *const *at, bool is_module)
{
    struct program program = {.kind = row->kind,
                              .name = row->name,
                              .ignores_step = *row->hosts,
                              .workers = row->default_workers};

    if (!is_module && *row->subcommand && (!*++at || strcmp(*at, row->subcommand) != 0))
        return (struct program){0};
    read_options(&program, row, at + 1);
    return program;
}

static struct program read_python(const char *const *at)
{
    for (at++; !is_end(*at) && **at == '-' && !text_is_one_of(*at, "-m -c"); at++)
        at += text_is_one_of(*at, "-X -W") && at[1];
    bool is_module = *at && strcmp(*at, "-m") == 0;
    const struct known *row = find(at[is_module], is_module);
    return row ? read_known(row, at + is_module, is_module)
               : (struct program){.kind = PROGRAM_PYTHON};
}

static bool is_preparation(const char *const *at)
{
    return text_is_one_of(*at, preparations) || (at[1] && strcmp(at[1], "activate") == 0);
}

struct program program_read(char *const *argv)
{
    struct words words = {0};
    bool wrapped = false;

    split(&words, argv);
    for (const char *const *at = words.items; *at;) {
        const char *name = text_base_name(*at);
        /* An environment may be named after a launcher. */
        bool is_value = wrapped && text_is_one_of(at[-1], "-n -p -e --name --prefix --with");
        if (is_end(*at) || (!wrapped && is_preparation(at))) {
            at = next_command(at);
            wrapped = false;
            continue;
        }
        if (!is_value && !strchr(*at, '=')) {
            const struct known *row = find(name, false);
            /* A later command of the same script may need the task's own rank. */
            if (row && row->kind != PROGRAM_LAUNCHER && at >= words.items + words.script &&
                *next_command(at))
                break;
            if (row)
                return read_known(row, at, false);
            if (is_python(name))
                return read_python(at);
            wrapped |= text_is_one_of(name, wrappers);
            if (!wrapped || is_script(name))
                break;
        }
        at++;
    }
    return (struct program){0};
}

enum program_kind program_kind_of(const char *name)
{
    const struct known *row = find(name, false);

    return row ? row->kind : is_python(name) ? PROGRAM_PYTHON : PROGRAM_OTHER;
}

bool program_has_own_world(const struct program *program, uint32_t tasks)
{
    return program->standalone || (program->nodes && program->nodes != tasks);
}
