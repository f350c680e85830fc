#include "program/program.h"

#include <stdio.h>
#include <string.h>

#include "program/command.h"
#include "util/limits.h"
#include "util/text.h"

/* The one list of launchers. */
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
    {PROGRAM_LAUNCHER, "deepspeed", "", "deepspeed.launcher.launch", "", "", "", "", "", 0, false},
    {PROGRAM_MPI, "MPI",
     "orted prted hydra_pmi_proxy hydra_bstrap_proxy pmi_proxy mpirun mpiexec orterun prterun "
     "mpiexec.hydra mpirun.openmpi mpiexec.openmpi mpirun.mpich mpiexec.mpich horovodrun",
     "", "", "", "", "", "", 0, false},
    {PROGRAM_SLURM, "Slurm", "srun sbatch salloc", "", "", "", "", "", "", 0, false},
};

static const char switches[] = "-m --module --no-python --run-path --standalone --use-env --cpu "
                               "--multi-gpu --no-ssh --use-deepspeed --use-fsdp --same-network";

static bool is_script(const char *word)
{
    const char *dot = strrchr(word, '.');

    return dot && text_is_one_of(dot, ".py .sh");
}

static void read_option(struct program *program, const struct known *row, const char *name,
                        const char *value)
{
    program->standalone |= strcmp(name, "--standalone") == 0;
    program->ignores_step &= !text_is_one_of(name, row->hosts);
    if (text_is_one_of(name, row->nodes))
        text_to_u32(value, 1, TASKS_MAX, &program->nodes);
    if (!text_is_one_of(name, row->workers))
        return;
    program->workers = 0;
    if (text_is_one_of(value, "gpu auto xpu"))
        program->workers = PROGRAM_ALL_GPUS;
    else
        text_to_u32(value, 1, LOCAL_TASKS_MAX, &program->workers);
}

static void read_options(struct program *program, const struct known *row, const char *const *at)
{
    bool ranks_are_given = true; /* c10d hands them out by itself */
    char name[32];
    uint32_t rank;

    for (; *at && **at == '-'; at++) {
        const char *word = *at;
        int len = (int)strcspn(word, "=");
        snprintf(name, sizeof name, "%.*s", len, word);
        for (char *c = name; (c = strchr(c, '_'));)
            *c = '-';
        const char *value = word[len] ? word + len + 1 : "";
        if (!word[len] && !text_is_one_of(name, switches) && at[1] && at[1][0] != '-' &&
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
    for (at++; *at && **at == '-' && !text_is_one_of(*at, "-m -c"); at++)
        at += text_is_one_of(*at, "-X -W") && at[1];
    bool is_module = *at && strcmp(*at, "-m") == 0;
    const struct known *row = find(at[is_module], is_module);
    if (row && row->kind == PROGRAM_LAUNCHER)
        return read_known(row, at + is_module, is_module);
    return (struct program){.kind = PROGRAM_PYTHON};
}

struct program program_read(char *const *argv)
{
    struct command command = {0};

    command_find(&command, argv);
    if (!command.words)
        return (struct program){0};
    if (is_python(*command.words))
        return read_python(command.words);
    const struct known *row = find(*command.words, false);
    /* A later command of the same script may need the task's own rank. */
    if (!row || (row->kind != PROGRAM_LAUNCHER && command.is_followed))
        return (struct program){0};
    return read_known(row, command.words, false);
}

enum program_kind program_kind_of(const char *name)
{
    const struct known *row = find(name, false);

    if (!row)
        row = find(name, true);
    if (row)
        return row->kind;
    if (is_python(name))
        return PROGRAM_PYTHON;
    return PROGRAM_OTHER;
}

bool program_has_own_world(const struct program *program, uint32_t tasks)
{
    return program->standalone || (program->nodes && program->nodes != tasks);
}

/*
 * The text of "sh -c" may begin with anything, such as "if" or mkdir, so we look for the training.
 */
static const char *const *find_named(const struct command *command, const char *const *argv)
{
    if (!command->words)
        return argv;
    if (!command->count)
        return command->words;
    for (const char *const *at = command->words; at < command->items + command->count; at++)
        if (*at && !strchr(*at, '=') && (is_script(*at) || is_python(*at) || find(*at, false)))
            return at;
    return argv;
}

void program_name(char *name, size_t size, char *const *argv)
{
    struct command command = {0};

    command_find(&command, argv);
    const char *const *at = find_named(&command, (const char *const *)argv);
    if (!at || !*at)
        return;
    const char *program = text_base_name(*at);
    bool runs_script = command_is_wrapper(program) || program_kind_of(program) != PROGRAM_OTHER;
    text_copy(name, size, program);
    for (at++; runs_script && *at && strcmp(*at, "-c") != 0; at++) {
        bool is_module = strcmp(at[-1], "-m") == 0 && text_made_of(*at, TEXT_ALNUM "._");
        if (is_module && find(*at, true))
            continue;
        if (is_module || (is_script(*at) && **at != '-' && !strchr(*at, '='))) {
            snprintf(name, size, "%s %s%s", program, is_module ? "-m " : "", *at);
            return;
        }
    }
}
