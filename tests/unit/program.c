#include "program/program.h"
#include "unit.h"

/* Words have '|' between them. */
static const struct {
    const char *line;
    struct program expected;
} lines[] = {
    {"python3.11|-u|-X|dev|train.py|--launcher|deepspeed", {.kind = PROGRAM_PYTHON}},
    {"conda|run|-n|deepspeed|python|x.py", {.kind = PROGRAM_PYTHON}},
    {"bash|run.sh|torchrun", {.kind = PROGRAM_OTHER}},
    {"./run|mpirun", {.kind = PROGRAM_OTHER}},
    {"sh|-c|echo torchrun; which mpirun", {.kind = PROGRAM_OTHER}},
    {"sh|-c|mpirun a; python x.py", {.kind = PROGRAM_OTHER}},
    {"timeout|60|./train|--launcher|mpirun", {.kind = PROGRAM_OTHER}},
    {"env|A=1|nice|./train|torchrun|--standalone", {.kind = PROGRAM_OTHER}},
    {"./train|--hook|sh|-c|mpirun", {.kind = PROGRAM_OTHER}},
    {"apptainer|exec|--unknown|a.sif|./train|mpirun", {.kind = PROGRAM_OTHER}},
    {"apptainer|exec|-B|mpirun|mpirun|python", {.kind = PROGRAM_PYTHON}},
    {"sh|-c|echo 'a; mpirun b'", {.kind = PROGRAM_OTHER}},
    {"python|mpirun", {.kind = PROGRAM_PYTHON}},
    {"timeout|-k|5|1h|stdbuf|-oL|taskset|-c|0|mpirun|a", {.kind = PROGRAM_MPI}},
    {"idr-torch|run|quiet|--|uv|run|--frozen|torchrun|x.py", {PROGRAM_LAUNCHER, .workers = 1}},
    {"accelerate|env", {.kind = PROGRAM_OTHER}},
    {"/opt/ompi/bin/orted|-mca|ess|slurm", {.kind = PROGRAM_MPI}},
    {"srun|sh|-c|a; b", {.kind = PROGRAM_SLURM}},
    {"torchrun|x.py|--standalone|--nnodes|3", {PROGRAM_LAUNCHER, .workers = 1}},
    {"torchrun|--standalone|--nproc_per_node=gpu|x.py",
     {PROGRAM_LAUNCHER, .standalone = true, .workers = PROGRAM_ALL_GPUS}},
    {"torchrun|-m|pkg.train|--standalone", {PROGRAM_LAUNCHER, .workers = 1}},
    {"python|-m|torch.distributed.run|--nnodes|2|--node_rank|0|x.py",
     {PROGRAM_LAUNCHER, .nodes = 2, .workers = 1, .fixed_rank = "--node_rank=0"}},
    {"torchrun|--nnodes=1:4|--node-rank=0|--rdzv_backend=c10d|x.py",
     {PROGRAM_LAUNCHER, .workers = 1}},
    {"bash|-lc|conda activate ds && A=1 exec torchrun \\\n --nnodes=2 --node_rank=$SLURM_NODEID "
     "--nproc-per-node \"$N\" x.py 2>&1",
     {PROGRAM_LAUNCHER, .nodes = 2}},
    {"apptainer|exec|--nv|a.sif|accelerate|launch|--multi_gpu|--num_machines|2|--num_processes|8|--"
     "machine_rank|0|x.py",
     {PROGRAM_LAUNCHER, .workers = 4, .fixed_rank = "--machine_rank=0"}},
    {"deepspeed|x.py", {PROGRAM_LAUNCHER, .ignores_step = true, .workers = PROGRAM_ALL_GPUS}},
    {"deepspeed|--hostfile|h|--num_gpus=2|x.py", {PROGRAM_LAUNCHER, .workers = 2}},
};

static char *const *split(const char *line)
{
    static char text[256];
    static char *argv[32];
    char *rest = text;

    TEXT_COPY(text, line);
    for (size_t i = 0; i < COUNT_OF(argv); i++)
        argv[i] = strsep(&rest, "|");
    return argv;
}

START_TEST(command_line)
{
    const struct program *expected = &lines[_i].expected;
    const struct program got = program_read(split(lines[_i].line));

    ck_assert_int_eq(got.kind, expected->kind);
    ck_assert(got.standalone == expected->standalone && got.ignores_step == expected->ignores_step);
    ck_assert_uint_eq(got.nodes, expected->nodes);
    ck_assert_uint_eq(got.workers, expected->workers);
    ck_assert_str_eq(got.fixed_rank, expected->fixed_rank);
}
END_TEST

static const struct {
    const char *line;
    const char *name;
} names[] = {
    {"/usr/bin/python3|-u|train.py|--token|secret", "python3 train.py"},
    {"python|-c|token = 'secret'", "python"},
    {"./train|secret.py", "train"},
    {"env|TOKEN=secret|torchrun|--nproc-per-node|4|-m|lab.train|secret", "torchrun -m lab.train"},
    {"bash|wrapper.sh|secret", "bash wrapper.sh"},
    {"bash|-c|mkdir -p out && CONFIG=a.py python train.py secret", "python train.py"},
    {"bash|-c|source env.sh; ./train.sh secret", "train.sh"},
    {"bash|-c|TOKEN=$(echo secret); while true; do ./train; done", "bash"},
};

START_TEST(a_record_names_the_program_and_no_argument)
{
    char name[64] = "";

    program_name(name, sizeof name, split(names[_i].line));
    ck_assert_str_eq(name, names[_i].name);
}
END_TEST

void add_program_tests(TCase *tests)
{
    add_table_test(tests, a_record_names_the_program_and_no_argument, names);
    add_table_test(tests, command_line, lines);
}
