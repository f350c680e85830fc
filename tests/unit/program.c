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

START_TEST(command_line)
{
    const struct program *expected = &lines[_i].expected;
    char text[256];
    char *argv[32] = {0};
    char *rest = text;

    TEXT_COPY(text, lines[_i].line);
    for (size_t i = 0; rest; i++)
        argv[i] = strsep(&rest, "|");
    const struct program got = program_read(argv);
    ck_assert_int_eq(got.kind, expected->kind);
    ck_assert(got.standalone == expected->standalone && got.ignores_step == expected->ignores_step);
    ck_assert_uint_eq(got.nodes, expected->nodes);
    ck_assert_uint_eq(got.workers, expected->workers);
    ck_assert_str_eq(got.fixed_rank, expected->fixed_rank);
}
END_TEST

void add_program_tests(TCase *tests)
{
    add_table_test(tests, command_line, lines);
}
