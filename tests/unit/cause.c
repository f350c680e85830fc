/* What the cases in tests/cases cannot say about a task's output. */
#include "watch/output/cause.h"
#include "unit.h"
#include "watch/task/progress.h"

static struct cause find(const char *text, bool is_shared)
{
    const struct stamp stamp = {0, 1000};
    const struct output output = {
        .streams[STREAM_ERR] = {text, strlen(text), 0, &stamp, 1, is_shared},
        .rank = 2,
        .now = 1000};
    struct cause cause;

    cause_find(&cause, &output);
    return cause;
}

START_TEST(colours_are_dropped_and_control_characters_are_harmless)
{
    ck_assert_str_eq(find("\x1b[1;35mKeyError\x1b[0m: \xc2\x9b'x'\a\xff", false).text,
                     "KeyError: ?'x'??");
}
END_TEST

START_TEST(in_a_shared_file_only_a_label_makes_a_line_the_ranks)
{
    ck_assert_str_eq(find("[rank2]: KeyError: 2\n[rank3]: KeyError: 3\nKeyError: 4\n", true).text,
                     "KeyError: 2");
}
END_TEST

START_TEST(numbers_and_addresses_do_not_change_an_errors_shape)
{
    ck_assert_uint_eq(cause_shape("no room on GPU 0 at 0x7fa0 of 10.0.0.2:80"),
                      cause_shape("no room on GPU 13 at 0x55be of 10.0.0.17:4242"));
    ck_assert_uint_ne(cause_shape("KeyError: 'a'"), cause_shape("ValueError: 'a'"));
    ck_assert_uint_eq(cause_shape(""), 0);
}
END_TEST

/* Each text is one read, and a "+" before it says that it counts under progress=step. */
static const struct {
    uint32_t writers;
    const char *reads[5];
} progress_rows[] = {
    {1, {" max_steps=1000\n", " loading\n"}},
    {1, {" max_steps=1000\nwarmup_steps=10\n", " Total steps: 1000\n", " Warm-up steps: 10\n"}},
    {1,
     {" max_steps=1000\n", " step 1 loss 3\n", "+step 2 loss nan\n", " saving\n", "+last step\n"}},
    {1, {"+10:00:01 step 1\n10:00:02 step 2\n", " st", "+ep 3\n"}},
    {1, {"+\rstep 1/9\rstep 2/9"}},
    {1, {" step 1 of step 9\n"}},
    {2, {" [0] max_steps=9\n", " [1] max_steps=9\n", " step 1\nstep 1\n", "+step 2\n"}},
};

START_TEST(progress_counts_once_a_line_has_come_again)
{
    struct progress progress = {0};

    for (size_t i = 0; i < COUNT_OF(progress_rows->reads) && progress_rows[_i].reads[i]; i++) {
        const char *read = progress_rows[_i].reads[i];
        ck_assert_msg(progress_find(&progress, "step", read + 1, strlen(read + 1),
                                    progress_rows[_i].writers, 1) == (*read == '+'),
                      "at '%s'", read);
    }
}
END_TEST

START_TEST(the_first_and_the_last_line_of_progress_are_kept)
{
    static const char *const reads[] = {"max_steps=9\nstep 1 loss 3\n",
                                        "step 2 loss 2\n\x1b[32mstep 3\x1b[0m\tloss 1\nsaving\n"};
    struct progress progress = {0};

    for (size_t i = 0; i < COUNT_OF(reads); i++)
        progress_find(&progress, "step", reads[i], strlen(reads[i]), 1, 100 + (int64_t)i);
    ck_assert_str_eq(progress.lines.first, "step 1 loss 3");
    ck_assert_str_eq(progress.lines.last, "step 3 loss 1");
    ck_assert(progress.lines.first_at == 100 && progress.lines.last_at == 101);
}
END_TEST

START_TEST(lines_of_progress_are_whole_however_they_are_written)
{
    static const char text[] = "step 1 loss 3\nstep 2 loss 2\nstep 3 loss 1\nsaving";
    struct progress progress = {0};
    int matches = 0;

    for (const char *at = text; *at; at++)
        matches += progress_find(&progress, "loss", at, 1, 1, 100);
    ck_assert_int_eq(matches, 2);
    ck_assert_str_eq(progress.lines.first, "step 1 loss 3");
    ck_assert_str_eq(progress.lines.last, "step 3 loss 1");
}
END_TEST

START_TEST(progress_counts_in_a_line_that_never_ends)
{
    struct progress progress = {0};

    for (int step = 0; step < 1000; step++) {
        bool has_found = progress_find(&progress, "loss", "a lo", 4, 1, 100);
        ck_assert(!has_found);
        has_found = progress_find(&progress, "loss", "ss ", 3, 1, 100);
        ck_assert(has_found || step < 10);
    }
}
END_TEST

void add_cause_tests(TCase *tests)
{
    tcase_add_test(tests, colours_are_dropped_and_control_characters_are_harmless);
    tcase_add_test(tests, in_a_shared_file_only_a_label_makes_a_line_the_ranks);
    tcase_add_test(tests, numbers_and_addresses_do_not_change_an_errors_shape);
    tcase_add_test(tests, the_first_and_the_last_line_of_progress_are_kept);
    tcase_add_test(tests, lines_of_progress_are_whole_however_they_are_written);
    tcase_add_test(tests, progress_counts_in_a_line_that_never_ends);
    add_table_test(tests, progress_counts_once_a_line_has_come_again, progress_rows);
}
