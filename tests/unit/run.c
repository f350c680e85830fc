/* What a run reads from Slurm, keeps in its journal, and tells in its summary. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "run/journal.h"
#include "slurm/requeue.h"
#include "slurm/side_step.h"
#include "unit.h"
#include "util/file.h"

static char folder[] = "/tmp/idr-torch-unit.XXXXXX";

/* Each of Slurm's commands notes its words in "calls", and prints the first file that they name. */
static void enter_folder(void)
{
    static const char script[] = "#!/bin/sh\necho \"${0##*/} $*\" >>calls\nfor word; do [ -f "
                                 "\"./$word\" ] && exec cat \"./$word\"; done\nexit 0\n";
    static const char *const commands[] = {"scontrol", "squeue",  "sacctmgr",
                                           "sbatch",   "scancel", "srun"};

    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        FILE *file = fopen(commands[i], "we");
        ck_assert(file && fputs(script, file) > 0 && fclose(file) == 0 &&
                  chmod(commands[i], 0700) == 0);
    }
    setenv("PATH", ".:/usr/bin:/bin", 1);
    setenv("XDG_STATE_HOME", folder, 1);
    setenv("SLURM_CLUSTER_NAME", "c", 1);
    keep_log(false);
}

static void leave_folder(void)
{
    struct buf output = {0};

    ck_assert_int_eq(
        subprocess_run(&output, KIB, (const char *[]){"rm", "-r", folder, NULL}, environ, 60000),
        0);
    buf_free(&output);
}

static void append(const char *path, const char *text)
{
    FILE *file = fopen(path, "ae");

    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void assert_called(const char *words)
{
    struct buf calls = {0};

    assert_has(file_read_kernel(&calls, "calls"), words);
    buf_free(&calls);
}

#define JOB "JobId=7 JobName=a Requeue=1 BatchFlag=1 StartTime=100 Partition=p QOS=q "
#define BY_PARTITION "\nPreemptType = preempt/partition_prio\nSLURM_VERSION = 24.11.5\n"

static const struct {
    const char *line;
    enum job_state state;
    int64_t end;
    const char *partition;
} jobs[] = {
    {JOB "JobState=RUNNING Restarts=1 TimeLimit=01:00:00 EndTime=3700 PreemptTime=None", JOB_RUNS,
     3700},
    {JOB "JobState=RUNNING TimeLimit=UNLIMITED EndTime=31536100", JOB_RUNS},
    {JOB "JobState=SIGNALING EndTime=3700", JOB_RUNS, 3700},
    {JOB "JobState=STOPPED EndTime=3700", JOB_RUNS, 3700},
    {JOB "JobState=A_NEW_WORD EndTime=3700", JOB_RUNS, 3700},
    {JOB "JobState=RUNNING TimeLimit=UNLIMITED EndTime=260 PreemptTime=200", JOB_IS_PREEMPTED, 260},
    {JOB "JobState=RUNNING EndTime=3700 PreemptTime=200", JOB_RUNS, 3700,
     " PreemptMode=GANG,SUSPEND"},
    {JOB "JobState=COMPLETING EndTime=200 PreemptTime=200", JOB_WAS_PREEMPTED},
    {JOB "JobState=COMPLETING EndTime=230 PreemptTime=200", JOB_HAS_ENDED},
    {JOB "JobState=COMPLETING Reason=TimeLimit EndTime=3700", JOB_TIMED_OUT},
    {JOB "JobState=COMPLETING Reason=None EndTime=200", JOB_HAS_ENDED},
    {JOB "JobState=COMPLETING Restarts=2", JOB_WAS_REQUEUED},
    {"slurm_load_jobs error: Invalid job id specified", JOB_HAS_ENDED},
    {"slurm_load_jobs error: Unable to contact slurm controller", JOB_UNKNOWN},
    {"JobId=8 ArrayJobId=7 ArrayTaskId=1 JobState=RUNNING", JOB_UNKNOWN},
};

START_TEST(the_state_of_a_job)
{
    struct job job = {.id = 7};

    enter_folder();
    setenv("SLURMD_NODENAME", "n1", 1);
    setenv("SLURM_RESTART_COUNT", "1", 1);
    append("job", jobs[_i].line);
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

    enter_folder();
    append("job", JOB "JobState=RUNNING PreemptTime=200");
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

    enter_folder();
    append("7", "JobId=7 ArrayJobId=7 ArrayTaskId=3 JobState=RUNNING NodeList=n[1-2]\n"
                "JobId=8 ArrayJobId=7 ArrayTaskId=2 JobState=RUNNING NodeList=n3");
    job_ask(&job);
    ck_assert_str_eq(job.name, "7_3");
    ck_assert(job.count == 1 && job.parts->nodes.count == 2);
    job_free(&job);
    append("10", "JobId=10 HetJobId=9 HetJobOffset=1 JobState=RUNNING");
    append("9", "JobId=9 HetJobId=9 HetJobOffset=0 JobState=RUNNING\nJobId=10 HetJobId=9 "
                "HetJobOffset=1 JobState=RUNNING");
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

    enter_folder();
    append(
        "job", JOB
        "JobState=RUNNING NodeList=n[1-4] TresPerTask=cpu=4,gres/gpu:a100=2 TresPerJob=gres:gpu:8");
    append("-d",
           "JobId=7 JobName=a\n Nodes=n[1-2] CPU_IDs=0 GRES=gpu:a100:2(IDX:0,3),nic:1(IDX:0)\n"
           " Nodes=n3 CPU_IDs=0 GRES=\n Nodes=n4 CPU_IDs=1 GRES=gpu:a100:2(IDX:0-1)\n");
    job_ask(&job);
    ck_assert(slurm_can_exclude(&job, &nodes));
    assert_called("--gpus-per-task=a100:2 --gpus=8 --test-only");
    node_set_add_list(&nodes, "n[2-4]");
    side_step_run(&output, &nodes, &job,
                  &(struct side_step){.program = "p", .words = {"x"}, .has_gpus = true});
    assert_called(
        "-w n[2,4] -N 2 -n 2 --ntasks-per-node=1 --cpus-per-task=1 --mem=0 --gres gpu:a100:2 ");
    assert_called("-w n3 -N 1 -n 1 --ntasks-per-node=1 --cpus-per-task=1 --mem=0 --gres none ");
    ck_assert_uint_eq(nodes.count, 3);
    node_set_free(&nodes);
    buf_free(&output);
    job_free(&job);
    leave_folder();
}
END_TEST

/* Opens the journal in that allocation, as a run with these two hashes. */
static void begin(struct journal *journal, struct run *run, uint32_t allocation, uint32_t line,
                  uint32_t command)
{
    journal_unlock(journal);
    journal_free(journal);
    journal_open(
        journal,
        &(struct job){.id = 7, .requeues = allocation, .submitted = 50, .may_requeue = true});
    *run = (struct run){.line = line, .command = command};
    journal_resume(journal, run);
}

static void put(struct journal *journal, struct run *run, enum stage stage, enum wish wish)
{
    static struct attempt attempt = {
        .job_id = 7, .start = 100, .nodes = "n[1-2]", .report = "records"};
    const struct record record = {.attempt = &attempt,
                                  .details = "",
                                  .run = run->id,
                                  .left_out = &journal->left_out,
                                  .suspects = &run->suspects};

    journal_put_attempt(
        journal,
        &(struct journal_entry){
            .run = run, .number = run->attempts, .stage = stage, .wish = wish, .record = &record});
}

START_TEST(a_run_is_found_again_and_its_lost_attempt_is_recorded)
{
    struct journal journal = {.file.fd = -1};
    struct buf records = {0};
    struct run first;
    struct run run;

    enter_folder();
    begin(&journal, &first, 0, 1, 10);
    first.restarts = 2;
    put(&journal, &first, STAGE_RUNS, WISH_NONE);
    begin(&journal, &run, 1, 2, 20);
    ck_assert_str_ne(run.id, first.id);
    begin(&journal, &run, 1, 3, 10);
    ck_assert(strcmp(run.id, first.id) == 0 && run.restarts == 2 && run.attempts == 1);
    ck_assert_uint_eq(journal_count_requeues(&journal).for_time, 0);
    assert_has(file_read_kernel(&records, "records"), "\"step_nodes\":\"n[1-2]\"");
    assert_has(records.data, "\"outcome\":\"node-lost\"");
    ck_assert_ptr_eq(strchr(records.data, '\n'), records.data + records.len - 1);
    buf_free(&records);
    journal_free(&journal);
    leave_folder();
}
END_TEST

START_TEST(what_the_journal_does_not_explain_counts_against_the_limits)
{
    struct journal journal = {.file.fd = -1};
    struct run run;

    enter_folder();
    begin(&journal, &run, 0, 1, 1);
    put(&journal, &run, STAGE_WAITS, WISH_TIME_LIMIT);
    begin(&journal, &run, 1, 1, 1);
    put(&journal, &run, STAGE_WAITS, WISH_PREEMPTED);
    begin(&journal, &run, 3, 1, 1);
    put(&journal, &run, STAGE_WAITS, WISH_PREEMPTED);
    append(journal.file.path, "{\"run\": \"cut sho");
    append("idr-torch/restarts/c.7.0badf00d-0", "of release 1.3.0");
    append("idr-torch/restarts/c.71.jsonl", "");
    begin(&journal, &run, 4, 1, 1);
    const struct requeues counts = journal_count_requeues(&journal);
    ck_assert(counts.for_time == 3 && counts.for_restart == 2 && counts.unexplained == 2);
    assert_has(buf_text(&logged), "c.7.jsonl is damaged");
    assert_has(buf_text(&logged), "an older release's state of this job is set aside");
    ck_assert(access("idr-torch/restarts/c.7.0badf00d-0.old", F_OK) == 0 &&
              access("idr-torch/restarts/c.71.jsonl", F_OK) == 0);
    /* The same id, when it has come round again. */
    journal_unlock(&journal);
    journal_free(&journal);
    journal_open(&journal, &(struct job){.id = 7, .submitted = 51});
    ck_assert_ptr_null(journal_find_step(&journal, NO_STEP));
    journal_free(&journal);
    leave_folder();
}
END_TEST

START_TEST(a_summary_of_many_attempts_has_15_lines)
{
    struct account_entry entries[40];
    struct buf text = {0};
    size_t lines = 0;

    for (int64_t i = 1; i <= 40; i++)
        entries[i - 1] = (struct account_entry){.start = 1000 * i,
                                                .end = 1000 * i + 950,
                                                .failed_at = 1000 * i + 900,
                                                .outcome = OUTCOME_FAILED,
                                                .next = i < 40 ? SEQUEL_RESTART : SEQUEL_NONE,
                                                .headline = "it broke",
                                                .left_out = ""};
    account_write(&text, &(struct account){"7", "a", "", entries, COUNT_OF(entries)}, 15);
    for (const char *at = text.data; *at; at++)
        lines += *at == '\n';
    ck_assert_uint_eq(lines, 15);
    assert_has(text.data, "job 7 (a): failed after 11 h 5 min; 40 attempts; running 90.1% of");
    assert_has(text.data, "\n  27 more attempts\n");
    assert_has(text.data, "ran  15 min 0 s  it broke  restarted, 1 min 40 s lost\n");
    buf_free(&text);
}
END_TEST

void add_run_tests(TCase *tests)
{
    add_table_test(tests, the_state_of_a_job, jobs);
    tcase_add_test(tests, a_qos_says_how_a_job_is_preempted);
    tcase_add_test(tests, an_arrays_element_and_a_component_are_named_alone);
    tcase_add_test(tests, the_gpus_of_a_job_are_asked_for_as_each_release_writes_them);
    tcase_add_test(tests, a_run_is_found_again_and_its_lost_attempt_is_recorded);
    tcase_add_test(tests, what_the_journal_does_not_explain_counts_against_the_limits);
    tcase_add_test(tests, a_summary_of_many_attempts_has_15_lines);
}
