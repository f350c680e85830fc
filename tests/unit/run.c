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
        &(struct job){.id = 7, .requeues = allocation, .submitted = 50, .may_requeue = true}, true);
    journal_close_orphans(journal);
    journal_unlock(journal);
    journal_write_records(journal, REPORT_TRY_LAST);
    journal_lock(journal, JOURNAL_WAIT_LONG);
    *run = (struct run){.line = line, .command = command};
    journal_resume(journal, run);
}

static void put(struct journal *journal, struct run *run, enum stage stage, enum wish wish)
{
    static const struct attempt attempt = {.start = 100, .nodes = "n[1-2]"};
    static const struct labels labels = {.job_id = 7};
    const struct record record = {.labels = &labels,
                                  .attempt = &attempt,
                                  .run = run->id,
                                  .left_out = &journal->left_out,
                                  .suspects = &run->suspects};
    cJSON *files = cJSON_Parse(stage == STAGE_CLOSED ? "{}" : "{\"user\": \"records\"}");

    journal_put_attempt(journal, &(struct journal_entry){.run = run,
                                                         .number = run->attempts,
                                                         .stage = stage,
                                                         .wish = wish,
                                                         .ends_run = stage == STAGE_CLOSED,
                                                         .record = &record,
                                                         .files = files});
    cJSON_Delete(files);
}

START_TEST(a_run_is_found_again_and_its_lost_attempt_is_recorded)
{
    struct journal journal = {0};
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
    struct journal journal = {0};
    struct run run;

    enter_folder();
    begin(&journal, &run, 0, 1, 1);
    put(&journal, &run, STAGE_WAITS, WISH_TIME_LIMIT);
    begin(&journal, &run, 1, 1, 1);
    put(&journal, &run, STAGE_WAITS, WISH_PREEMPTED);
    /*
     * Nothing tells of the next two. Somebody else may have requeued the job, which we believe
     * once.
     */
    begin(&journal, &run, 3, 1, 1);
    ck_assert_uint_eq(journal_count_requeues(&journal).for_time, 1);
    begin(&journal, &run, 4, 1, 1);
    put(&journal, &run, STAGE_WAITS, WISH_PREEMPTED);
    journal_free(&journal);
    append(journal.access.file.path, "{\"run\": \"cut sho");
    begin(&journal, &run, 5, 1, 1);
    const struct requeues counts = journal_count_requeues(&journal);
    ck_assert(counts.for_time == 3 && counts.for_restart == 2 && counts.unexplained == 2);
    assert_has(buf_text(&logged), "c.7.jsonl is damaged");
    /* The same id, when it has come round again. */
    journal_unlock(&journal);
    journal_free(&journal);
    journal_open(&journal, &(struct job){.id = 7, .submitted = 51}, true);
    ck_assert_ptr_null(journal_find_step(&journal, NO_STEP));
    journal_free(&journal);
    leave_folder();
}
END_TEST

START_TEST(two_stages_whose_arguments_change_each_keep_their_own_run)
{
    struct journal journal = {0};
    struct run second;
    struct run run;

    enter_folder();
    begin(&journal, &run, 0, 1, 10);
    put(&journal, &run, STAGE_CLOSED, WISH_NONE);
    begin(&journal, &second, 0, 2, 10);
    put(&journal, &second, STAGE_WAITS, WISH_TIME_LIMIT);
    begin(&journal, &run, 1, 3, 10);
    ck_assert_str_ne(run.id, second.id);
    put(&journal, &run, STAGE_CLOSED, WISH_NONE);
    begin(&journal, &run, 1, 4, 10);
    ck_assert_str_eq(run.id, second.id);
    journal_free(&journal);
    leave_folder();
}
END_TEST

START_TEST(a_journal_stays_small_and_keeps_what_counts)
{
    struct journal journal = {0};
    struct node_set bad = {0};
    struct stat file;
    struct run unfinished;
    struct run run;

    enter_folder();
    node_set_add_list(&bad, "n2");
    begin(&journal, &unfinished, 0, 1, 1);
    put(&journal, &unfinished, STAGE_WAITS, WISH_TIME_LIMIT);
    journal_put_nodes(&journal, &bad, &(struct node_set){0});
    for (uint32_t line = 2; line < 200; line++) {
        begin(&journal, &run, 1, line, 2);
        ck_assert_uint_eq(run.place, line - 2);
        put(&journal, &run, STAGE_CLOSED, WISH_NONE);
        ck_assert(stat(journal.access.file.path, &file) == 0 && (size_t)file.st_size < 32 * KIB);
    }
    begin(&journal, &run, 1, 1, 1);
    ck_assert_str_eq(run.id, unfinished.id);
    ck_assert(node_set_has(&journal.left_out, "n2") &&
              journal_count_requeues(&journal).for_time == 1);
    node_set_free(&bad);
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
    assert_has(text.data, "job 7 (a): failed after 11 h 5 min; 40 attempts; began on");
    assert_has(text.data, "\n  27 more attempts\n");
    assert_has(text.data, "ran  15 min 0 s  it broke  restarted, 1 min 40 s lost\n");
    buf_free(&text);
}
END_TEST

void add_run_tests(TCase *tests)
{
    tcase_add_test(tests, a_run_is_found_again_and_its_lost_attempt_is_recorded);
    tcase_add_test(tests, what_the_journal_does_not_explain_counts_against_the_limits);
    tcase_add_test(tests, two_stages_whose_arguments_change_each_keep_their_own_run);
    tcase_add_test(tests, a_journal_stays_small_and_keeps_what_counts);
    tcase_add_test(tests, a_summary_of_many_attempts_has_15_lines);
}
