/* What a run keeps in its journal, and tells in its summary. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "folder.h"
#include "run/journal.h"
#include "unit.h"
#include "util/file.h"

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
    tcase_add_test(tests, a_run_is_found_again_and_its_lost_attempt_is_recorded);
    tcase_add_test(tests, what_the_journal_does_not_explain_counts_against_the_limits);
    tcase_add_test(tests, a_summary_of_many_attempts_has_15_lines);
}
