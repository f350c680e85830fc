/* What a run reads from Slurm, keeps in its file, and tells in its summary. */
#include <stdlib.h>

#include "run/job.h"
#include "run/state_file.h"
#include "unit.h"

#define JOB "JobId=7 JobName=a Requeue=1 BatchFlag=1 StartTime=100 "

static const struct {
    const char *line;
    enum job_state state;
    int64_t end;
} jobs[] = {
    {JOB "JobState=RUNNING Restarts=1 TimeLimit=01:00:00 EndTime=3700 PreemptTime=None", JOB_RUNS,
     3700},
    {JOB "JobState=RUNNING TimeLimit=UNLIMITED EndTime=31536100", JOB_RUNS},
    {JOB "JobState=RUNNING TimeLimit=UNLIMITED EndTime=260 PreemptTime=200", JOB_IS_PREEMPTED, 260},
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
    char *output = strdup(jobs[_i].line);
    struct job job = {0};

    job_read(&job, 7, 1, output);
    ck_assert_int_eq(job.state, jobs[_i].state);
    ck_assert_int_eq(job.end, jobs[_i].end);
    job_free(&job);
    free(output);
}
END_TEST

START_TEST(an_arrays_element_and_a_component_are_named_alone)
{
    char array[] =
        "JobId=7 ArrayJobId=7 ArrayTaskId=3 JobState=RUNNING NodeList=n[1-2] ExcNodeList=(null)\n"
        "JobId=8 ArrayJobId=7 ArrayTaskId=2 JobState=RUNNING NodeList=n3";
    char parts[] = "JobId=7 HetJobId=7 HetJobOffset=0 JobState=RUNNING\nJobId=8 HetJobId=7 "
                   "HetJobOffset=1 JobState=RUNNING";
    struct job job = {0};

    job_read(&job, 7, 0, array);
    ck_assert_str_eq(job.name, "7_3");
    ck_assert(job.count == 1 && job.parts->nodes.count == 2 && !job.parts->excluded.count);
    job_free(&job);
    job_read(&job, 7, 0, parts);
    ck_assert_str_eq(job.name, "7");
    ck_assert_str_eq(job.parts[1].name, "7+1");
    job_free(&job);
}
END_TEST

/* Format 1, as release 1.3.0 writes it. Every later release must read these bytes. */
static const char stored[] =
    "idr-torch run 1 2108757515\n"
    "m\000\000\000\045\001\000\004ab\061\062\002\000\004\000\000\000\002\003\000\004"
    "\000\000\000\001\012\000\004\000\000\000\004\016\000\006n\133\062\054\067\135y\000"
    "\000\000\072\001\000\004\000\000\000d\002\000\004\000\000\000\310\003\000\004\000\000"
    "\000\226\004\000\004\000\000\000\001\005\000\004\000\000\000\001\006\000\004\000\000\000"
    "\002\007\000\010n\062\040broke\010\000\002n\062";

static void make_run(struct run *run)
{
    *run = (struct run){.id = "ab12", .restarts = 2, .continues = 1, .node_count = 4};
    node_set_add_list(&run->left_out, "n[2,7]");
    run_add_entry(run, &(struct account_entry){100, 200, 150, OUTCOME_FAILED, REASON_TIME_LIMIT,
                                               SEQUEL_REQUEUE, "n2 broke", "n2"});
}

START_TEST(a_stored_run_is_read_whole)
{
    struct run run = {0};

    ck_assert(state_decode(&run, stored, sizeof stored - 1));
    ck_assert_str_eq(run.id, "ab12");
    ck_assert(run.restarts == 2 && run.continues == 1 && run.node_count == 4);
    ck_assert(run.left_out.count == 2 && node_set_has(&run.left_out, "n7"));
    ck_assert(run.entry_count == 1 && run.entries->failed_at == 150 &&
              run.entries->next == SEQUEL_REQUEUE);
    ck_assert_str_eq(run.entries->headline, "n2 broke");
    run_free(&run);
}
END_TEST

START_TEST(a_file_that_is_cut_or_has_any_bit_changed_is_damaged)
{
    struct buf bytes = {0};
    struct run run;

    make_run(&run);
    state_encode(&bytes, &run);
    run_free(&run);
    for (size_t at = 0; at < bytes.len; at++) {
        ck_assert(!state_decode(&run, bytes.data, at));
        bytes.data[at] ^= 1;
        ck_assert(!state_decode(&run, bytes.data, bytes.len));
        bytes.data[at] ^= 1;
    }
    ck_assert(state_decode(&run, bytes.data, bytes.len));
    run_free(&run);
    buf_free(&bytes);
}
END_TEST

START_TEST(a_summary_of_many_attempts_has_15_lines)
{
    struct run run = {0};
    struct buf text = {0};
    size_t lines = 0;

    for (int64_t i = 1; i <= 40; i++)
        run_add_entry(&run, &(struct account_entry){
                                100 * i, 100 * i + 95, 100 * i + 90, OUTCOME_FAILED, REASON_NONE,
                                i < 40 ? SEQUEL_RESTART : SEQUEL_NONE, "it broke", ""});
    account_write(&text, &(struct account){7, "a", run.entries, run.entry_count}, 15);
    for (const char *at = text.data; *at; at++)
        lines += *at == '\n';
    ck_assert_uint_eq(lines, 15);
    assert_has(text.data, "job 7 (a): failed after 1 h 6 min; 40 attempts; running 90.1% of");
    assert_has(text.data, "\n  27 more attempts\n");
    assert_has(text.data, "ran  1 min 30 s  it broke  restarted, 10 s lost\n");
    buf_free(&text);
    run_free(&run);
}
END_TEST

void add_run_tests(TCase *tests)
{
    add_table_test(tests, the_state_of_a_job, jobs);
    tcase_add_test(tests, an_arrays_element_and_a_component_are_named_alone);
    tcase_add_test(tests, a_stored_run_is_read_whole);
    tcase_add_test(tests, a_file_that_is_cut_or_has_any_bit_changed_is_damaged);
    tcase_add_test(tests, a_summary_of_many_attempts_has_15_lines);
}
