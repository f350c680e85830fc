/*
 * Which checkpoint an attempt is given, on real files, and how its path gets onto the command line.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "folder.h"
#include "run/checkpoint_files.h"
#include "run/resume.h"
#include "unit.h"

#define EPOCH 1700000000
#define LOOK_MS 60000

static void make_file(const char *path, off_t bytes, int written)
{
    const struct timespec times[] = {{EPOCH + written, 0}, {EPOCH + written, 0}};
    char folder[PATH_MAX];

    text_copy(folder, strcspn(path, "/") + 1, path);
    if (strchr(path, '/'))
        mkdir(folder, 0700);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ck_assert(ftruncate(fd, bytes) == 0 && futimens(fd, times) == 0);
    close(fd);
}

/* Each word is PATH:BYTES@WRITTEN, or LINK>TARGET, or an empty folder. */
static void make_files(const char *list)
{
    char *copy = strdup(list);

    for (char *rest = copy; rest && *rest;) {
        char *word = strsep(&rest, " ");
        const char *path = strsep(&word, ":>");
        if (!word)
            mkdir(path, 0700);
        else if (!strchr(word, '@'))
            ck_assert(symlink(word, path) == 0);
        else
            make_file(path, (off_t)text_number_after(word, ""), (int)text_number_after(word, "@"));
    }
    free(copy);
}

static const char *choose(struct run *run, const char *pattern)
{
    static struct checkpoints all;

    ck_assert(checkpoint_files_look(&all, pattern, true, LOOK_MS));
    const struct checkpoint *given = checkpoints_choose(&all, run);
    checkpoints_give(run, &all, given);
    ck_assert(!given || *given->path == '/');
    return given ? text_base_name(given->path) : "nothing";
}

static const struct {
    const char *files;
    int died; /* when the last attempt did, or 0 */
    const char *given;
} choices[] = {
    {"", 0, "nothing"},
    {"c-1", 0, "nothing"},
    {"c-9:1000@100 c-10:1000@200 c-2:1000@300", 0, "c-2"},
    {"c-9:1000@100 c-10:1000@100", 0, "c-10"},
    /* Cut files and folders. */
    {"c-1:1000@100 c-2:400@200", 201, "c-1"},
    {"c-1:1000@100 c-2:400@200", 900, "c-2"},
    {"c-1:1000@100 c-2:990@200", 201, "c-2"},
    {"c-1:1000@100 c-2:0@200", 0, "c-1"},
    {"c-1:400@200", 201, "c-1"},
    {"c-1/a:500@100 c-1/b:5@101 c-2/a:500@200", 201, "c-1"},
    {"c-1/a:500@100 c-1/b:500@101 c-2/a:500@200 c-2/b:9@201", 202, "c-1"},
    {"c-1/a:500@100 c-2", 201, "c-1"},
    /* Temporary files. */
    {"c-1.pt:1000@100 c-2.pt.tmp:1000@200", 0, "c-1.pt"},
    {"c-1/a:9@100 c-2.orbax-checkpoint-tmp-3/a:9@200", 0, "c-1"},
    {"c-1.tmp:1000@100", 0, "c-1.tmp"},
    /* An old one is half pruned, or has gained an evaluation's result. */
    {"c-1/b:5@101 c-2/a:500@200 c-2/b:5@201", 202, "c-2"},
    {"c-1/a:9@100 c-1/b:9@100 c-1/eval:1@300 c-2/a:9@200 c-2/b:9@200", 0, "c-2"},
    /* A link is no checkpoint of its own. */
    {"c-1:1000@100 c-2:400@200 c-last>c-2 c-gone>nowhere", 201, "c-1"},
};

START_TEST(the_last_whole_one_is_given)
{
    struct run run = {.died_at = choices[_i].died ? (EPOCH + choices[_i].died) * 1000LL : 0};

    enter_folder();
    make_files(choices[_i].files);
    ck_assert_str_eq(choose(&run, "./c-*"), choices[_i].given);
    leave_folder();
}
END_TEST

START_TEST(a_cut_one_stays_passed_over_until_it_is_written_again)
{
    struct run run = {.died_at = (EPOCH + 201) * 1000LL};

    enter_folder();
    make_files("c-1:1000@100 c-2:400@200");
    ck_assert_str_eq(choose(&run, "./c-*"), "c-1");
    run.died_at += 1000000;
    ck_assert_str_eq(choose(&run, "./c-*"), "c-1");
    make_files("c-2:1000@2000");
    ck_assert_str_eq(choose(&run, "./c-*"), "c-2");
    leave_folder();
}
END_TEST

START_TEST(one_missing_shard_of_ten_thousand_is_seen)
{
    struct run run = {.died_at = (EPOCH + 201) * 1000LL};
    char path[64];

    enter_folder();
    for (int i = 0; i < 2 * 10000 - 1; i++) {
        snprintf(path, sizeof path, "c-%d/%d", i / 10000, i % 10000);
        make_file(path, 10, 100 + i / 10000 * 100);
    }
    ck_assert_str_eq(choose(&run, "./c-*"), "c-0");
    leave_folder();
}
END_TEST

/*
 * An asynchronous save of one file, which begins at 200 and has a long pause before it ends at 240.
 */
START_TEST(a_save_is_over_only_when_it_is_as_large_and_still)
{
    static const struct {
        int now, written;
        uint64_t bytes;
        bool is_over;
    } looks[] = {{150, 100, 1000, false}, {161, 100, 1000, true},  {201, 200, 300, false},
                 {230, 200, 300, false},  {241, 240, 1000, false}, {250, 240, 1000, false},
                 {251, 240, 1000, true}};
    static struct checkpoints all = {.count = 1, .items = {{.path = "/c", .files = 1}}};
    struct saves saves = {0};

    for (size_t i = 0; i < COUNT_OF(looks); i++) {
        all.items->written_at = looks[i].written * 1000LL;
        all.items->bytes = looks[i].bytes;
        saves_take_look(&saves, &all, looks[i].now * 1000LL, looks[i].now * 1000LL);
        ck_assert_msg(saves_look_finished(&saves, 1) == looks[i].is_over, "at %d", looks[i].now);
    }
    ck_assert_int_eq(saves_find_interval(&saves, 1), 140000);
}
END_TEST

static const struct {
    char *const words[8];
    const char *refusal;
} programs[] = {
    {{"python", "train.py", "--shell", "bash"}, NULL},
    {{"torchrun", "train.py"}, NULL},
    {{"bash", "-e", "passes.sh"}, NULL},
    {{"./passes.sh"}, NULL},
    {{"bash", "unreadable.sh"}, NULL},
    {{"sh", "-c", "exec python train.py \"$@\"", "sh"}, NULL},
    {{"sh", "-c", "exec python train.py \"$@\""}, "after 'sh -c TEXT'"},
    {{"apptainer", "exec", "--odd", "image", "bash", "-lc", "python train.py"},
     "$IDR_TORCH_CHECKPOINT"},
    {{"./drops.sh"}, "./drops.sh never uses its arguments"},
    {{"uv", "run", "bash", "-eo", "pipefail", "drops.sh"}, "drops.sh never uses its arguments"},
    {{"python", "a.py", ":", "python", "b.py"}, "heterogeneous"},
};

START_TEST(a_command_line_that_would_drop_the_words_is_refused)
{
    struct error err = {""};

    enter_folder();
    append("passes.sh", "#!/bin/sh\npython train.py \"$@\"\n");
    append("drops.sh", "#!/usr/bin/env bash\npython train.py\n");
    ck_assert_int_eq(resume_check(programs[_i].words, &err), programs[_i].refusal ? -1 : 0);
    assert_has(err.text, text_or_empty(programs[_i].refusal));
    leave_folder();
}
END_TEST

void add_checkpoints_tests(TCase *tests)
{
    add_table_test(tests, the_last_whole_one_is_given, choices);
    tcase_add_test(tests, a_cut_one_stays_passed_over_until_it_is_written_again);
    tcase_add_test(tests, one_missing_shard_of_ten_thousand_is_seen);
    tcase_add_test(tests, a_save_is_over_only_when_it_is_as_large_and_still);
    add_table_test(tests, a_command_line_that_would_drop_the_words_is_refused, programs);
}
