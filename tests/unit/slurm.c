/* What we read from Slurm's commands, in cases that our clusters do not make. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "folder.h"
#include "slurm/requeue.h"
#include "slurm/side_step.h"
#include "unit.h"
#include "util/file.h"
#include "util/limits.h"

/*
 * Each command notes its words in "calls", and prints the first file that they name. A file that
 * starts with "error" makes it fail. For squeue each line of the file is a job, as words
 * NAME=VALUE.
 */
static void install_commands(void)
{
    static const char script[] =
        "#!/bin/sh\n"
        "echo \"${0##*/} $*\" >>calls\n"
        "for word; do\n"
        "    [ \"$last\" = -O ] && format=$word\n"
        "    last=$word\n"
        "    [ -f \"./$word\" ] || continue\n"
        "    grep ^error \"./$word\" && exit 1\n"
        "    [ \"$format\" ] || exec cat \"./$word\"\n"
        "    exec awk -v format=\"$format\" '{ count = split(format, fields, \",\")\n"
        "        for (i = 1; i <= count; i++) { split(fields[i], part, \":\"); value = \"N/A\"\n"
        "            for (k = 1; k <= NF; k++) if (index($k, part[1] \"=\") == 1)\n"
        "                value = substr($k, length(part[1]) + 2)\n"
        "            printf \"%s%s\", value, part[2] }\n"
        "        print \"\" }' \"./$word\"\n"
        "done\n"
        "exit 0\n";
    static const char *const commands[] = {"scontrol", "squeue", "sacctmgr", "sbatch",
                                           "scancel",  "srun",   "sinfo"};

    enter_folder();
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        append(commands[i], script);
        ck_assert_int_eq(chmod(commands[i], 0700), 0);
    }
}

static void assert_called(const char *words)
{
    struct buf calls = {0};

    assert_has(file_read_kernel(&calls, "calls"), words);
    buf_free(&calls);
}

#define JOB "JobID=7 JobArrayID=7 Name=a Requeue=1 BatchFlag=1 StartTime=100 Partition=p QOS=q "
#define BY_PARTITION "\nPreemptType = preempt/partition_prio\nSLURM_VERSION = 24.11.5\n"

static const struct {
    const char *line;
    enum job_state state;
    int64_t end;
    const char *partition;
} jobs[] = {
    {JOB "State=RUNNING RestartCnt=1 TimeLimit=1:00:00 EndTime=3700", JOB_RUNS, 3700},
    {JOB "State=RUNNING TimeLimit=UNLIMITED EndTime=31536100", JOB_RUNS},
    {JOB "State=SIGNALING EndTime=3700", JOB_RUNS, 3700},
    {JOB "State=STOPPED EndTime=3700", JOB_RUNS, 3700},
    {JOB "State=A_NEW_WORD EndTime=3700", JOB_RUNS, 3700},
    {JOB "State=RUNNING TimeLimit=UNLIMITED EndTime=260 PreemptTime=200", JOB_IS_PREEMPTED, 260},
    {JOB "State=RUNNING EndTime=3700 PreemptTime=200", JOB_RUNS, 3700, " PreemptMode=GANG,SUSPEND"},
    {JOB "State=RUNNING EndTime=260 PreemptTime=200", JOB_IS_PREEMPTED, 260,
     "error: Access/permission denied"},
    {JOB "State=RUNNING EndTime=260 PreemptTime=200", JOB_UNKNOWN, 0,
     "error: Socket timed out on send/recv"},
    {JOB "State=COMPLETING EndTime=200 PreemptTime=200", JOB_WAS_PREEMPTED},
    {JOB "State=COMPLETING EndTime=230 PreemptTime=200", JOB_HAS_ENDED},
    {JOB "State=COMPLETING Reason=TimeLimit EndTime=3700", JOB_TIMED_OUT},
    {JOB "State=COMPLETING Reason=None EndTime=200", JOB_HAS_ENDED},
    {JOB "State=COMPLETING RestartCnt=2", JOB_WAS_REQUEUED},
    {"error: Invalid job id specified", JOB_HAS_ENDED},
    {"error: Unable to contact slurm controller", JOB_UNKNOWN},
    {"JobID=8 JobArrayID=7_1 State=RUNNING", JOB_UNKNOWN},
};

START_TEST(the_state_of_a_job)
{
    struct job job = {.id = 7};

    install_commands();
    setenv("SLURMD_NODENAME", "n1", 1);
    setenv("SLURM_RESTART_COUNT", "1", 1);
    append("7", jobs[_i].line);
    append("config", BY_PARTITION);
    append("partition", text_or_empty(jobs[_i].partition));
    ck_assert_int_eq(job_ask(&job), jobs[_i].state != JOB_UNKNOWN);
    ck_assert_int_eq(job.state, jobs[_i].state);
    ck_assert_int_eq(job.end, jobs[_i].end);
    job_free(&job);
    leave_folder();
}
END_TEST

START_TEST(a_qos_says_how_a_job_is_preempted)
{
    struct job job = {.id = 7};

    install_commands();
    append("7", JOB "State=RUNNING PreemptTime=200");
    append("config",
           "\nPreemptMode = CANCEL\nPreemptType = preempt/qos\nSLURM_VERSION = 24.05.1\n");
    append("qos", "requeue|00:02:05\n");
    job_ask(&job);
    ck_assert(job.preemption.grace == 125 && job.preemption.requeues_at_exit);
    job_free(&job);
    leave_folder();
}
END_TEST

START_TEST(an_arrays_element_and_a_component_are_named_alone)
{
    struct job job = {.id = 7};

    install_commands();
    append("7", "JobID=8 JobArrayID=7_2 State=RUNNING NodeList=n3\nJobID=7 JobArrayID=7_3 "
                "State=RUNNING NodeList=n[1-2]");
    job_ask(&job);
    ck_assert_str_eq(job.name, "7_3");
    ck_assert(job.count == 1 && job.parts->nodes.count == 2);
    job_free(&job);
    append("10", "JobID=10 JobArrayID=9+1 HetJobID=9 State=RUNNING");
    append("9", "JobID=9 JobArrayID=9+0 HetJobID=9 State=RUNNING\nJobID=10 JobArrayID=9+1 "
                "HetJobID=9 State=RUNNING");
    job = (struct job){.id = 10};
    job_ask(&job);
    ck_assert_str_eq(job.name, "9");
    ck_assert_str_eq(job.parts[1].name, "9+1");
    job_free(&job);
    leave_folder();
}
END_TEST

START_TEST(the_gpus_of_a_job_are_asked_for_as_each_release_writes_them)
{
    struct job job = {.id = 7};
    struct node_set nodes = {0};
    struct buf output = {0};
    struct error refusal;

    install_commands();
    append("7", JOB "State=RUNNING NodeList=n[1-4] tres-per-task=cpu=4,gres/gpu:a100=2 "
                    "tres-per-job=gres:gpu:8");
    append("-d",
           "JobId=7 JobName=a\n     Nodes=n[1-2] CPU_IDs=0 GRES=gpu:a100:2(IDX:0,3),nic:1(IDX:0)\n"
           "     Nodes=n3 CPU_IDs=0 GRES=\n     Nodes=n4 CPU_IDs=1 GRES=gpu:a100:2(IDX:0-1)\n");
    job_ask(&job);
    ck_assert_int_eq(slurm_test_exclusion(&job, &nodes, &refusal), EXCLUSION_POSSIBLE);
    assert_called("--gpus-per-task=a100:2 --gpus=8 --test-only");
    node_set_add_list(&nodes, "n[2-4]");
    side_step_run(&output, &nodes, &job,
                  &(struct side_step){.program = "p", .words = {"x"}, .has_gpus = true});
    assert_called("-w n[2,4] -N 2 -n 2 --ntasks-per-node=1 --cpus-per-task=1 --mem=0 --mpi=none "
                  "--kill-on-bad-exit=0 --wait=0 --gres gpu:a100:2 ");
    assert_called("-w n3 -N 1 -n 1 --ntasks-per-node=1 --cpus-per-task=1 --mem=0 --mpi=none "
                  "--kill-on-bad-exit=0 --wait=0 --gres none ");
    ck_assert_uint_eq(nodes.count, 3);
    node_set_free(&nodes);
    buf_free(&output);
    job_free(&job);
    leave_folder();
}
END_TEST

static const struct {
    const char *job;
    const char *answer;
    const char *call;
    enum exclusion result;
} exclusions[] = {
    {"MinMemory=62.50G NumCPUs=8 tres-alloc=cpu=8,mem=125G", "", "--mem=64000M --test-only",
     EXCLUSION_POSSIBLE},
    {"MinMemory=1536M NumCPUs=3 tres-alloc=cpu=3,mem=4.50G", "", "--mem-per-cpu=1536M --test-only",
     EXCLUSION_POSSIBLE},
    {"", "error: Requested node configuration is not available",
     "--dependency=afterok:7,afternotok:7", EXCLUSION_IMPOSSIBLE},
    {"", "error: give a project with --wckey", "--kill-on-invalid-dep=yes", EXCLUSION_UNTESTED},
    {"", "error: Unable to contact slurm controller", "--test-only", EXCLUSION_UNANSWERED},
};

START_TEST(only_a_yes_of_sbatch_allows_an_exclusion)
{
    struct job job = {.id = 7};
    struct error refusal;

    install_commands();
    append("7", JOB "State=RUNNING ");
    append("7", exclusions[_i].job);
    append("--parsable", exclusions[_i].answer);
    job_ask(&job);
    ck_assert_int_eq(slurm_test_exclusion(&job, &(struct node_set){0}, &refusal),
                     exclusions[_i].result);
    assert_called(exclusions[_i].call);
    job_free(&job);
    leave_folder();
}
END_TEST

START_TEST(a_users_text_is_no_field)
{
    char rows[] = "squeue: a warning\n7|ma\n8|y|State=FAILED|mRUNNING|m\n";
    char steps[] = "StepId=7.batch Name=batch\nStepId=7.2 StartTime=5 NodeList=n1 Name=x "
                   "NodeList=n2 StartTime=9\n";
    char job[] = "JobId=7 JobName=a\n     Nodes=n9 GRES=gpu:9\n   UserId=u\n     Nodes=n1 "
                 "GRES=gpu:1(IDX:0)\n"
                 "   MinCPUsNode=1\n   Comment=\n     Nodes=n8 GRES=gpu:8\n";
    char *rest = rows;
    const char *values[3];
    struct step_line step;
    struct gpu_line gpus;

    ck_assert(parser_next_row(&rest, "|m", values, 3));
    ck_assert(strcmp(values[0], "7") == 0 && strcmp(values[2], "RUNNING") == 0);
    ck_assert(!parser_next_row(&rest, "|m", values, 3));
    rest = steps;
    ck_assert(parser_next_step(&rest, &step) && step.id == 2 && step.start == 5);
    ck_assert_str_eq(step.nodes, "n1");
    rest = parser_find_gpu_lines(job, "a\n     Nodes=n9 GRES=gpu:9");
    ck_assert(parser_next_gpu_line(&rest, &gpus));
    ck_assert(strcmp(gpus.nodes, "n1") == 0 && strcmp(gpus.gres, "gpu:1") == 0);
    ck_assert(!parser_next_gpu_line(&rest, &gpus));
}
END_TEST

START_TEST(all_that_a_full_pipe_holds_is_read)
{
    static char bytes[900 * KIB];
    struct subprocess child;
    struct buf output = {0};
    siginfo_t end;

    if (subprocess_fork(&child) == 0) {
        fcntl(STDOUT_FILENO, F_SETPIPE_SZ, KIB * KIB);
        _exit(write(STDOUT_FILENO, bytes, sizeof bytes) != sizeof bytes);
    }
    waitid(P_PID, (id_t)child.pid, &end, WEXITED | WNOWAIT);
    ck_assert_int_eq(subprocess_finish(&child, &output, SIZE_MAX, 60000), 0);
    ck_assert_uint_eq(output.len, sizeof bytes);
    buf_free(&output);
}
END_TEST

void add_slurm_tests(TCase *tests)
{
    add_table_test(tests, the_state_of_a_job, jobs);
    tcase_add_test(tests, a_qos_says_how_a_job_is_preempted);
    tcase_add_test(tests, an_arrays_element_and_a_component_are_named_alone);
    tcase_add_test(tests, the_gpus_of_a_job_are_asked_for_as_each_release_writes_them);
    add_table_test(tests, only_a_yes_of_sbatch_allows_an_exclusion, exclusions);
    tcase_add_test(tests, a_users_text_is_no_field);
    tcase_add_test(tests, all_that_a_full_pipe_holds_is_read);
}
