/* Step numbers and losses in real programs' lines, and the findings that follow from them. */
#include <stdio.h>

#include "unit.h"
#include "watch/step/training.h"
#include "watch/task/counters.h"

/* "STEP/TOTAL@EPOCH", or NULL where the line has no step of a training. */
static const struct {
    const char *line;
    const char *number;
    enum loss loss;
} lines[] = {
    /* tqdm, and the Trainer */
    {" 45%|████▌     | 450/1000 [01:23<01:40,  5.45it/s]", "450/1000", LOSS_NONE},
    {"[rank0]: Training:   3%|▎ | 30/1000 [00:01<00:40, 5.45it/s, loss=0.25]", "30/1000",
     LOSS_FINITE},
    {"{'loss': nan, 'grad_norm': 1.5, 'learning_rate': 5e-05, 'epoch': 0.51}", NULL,
     LOSS_NOT_FINITE},
    {"Loading checkpoint shards:  50%|█████     | 1/2 [00:01<00:01,  1.20s/it]", NULL, LOSS_NONE},
    {"Map: 100%|██████████| 3668/3668 [00:00<00:00, 9120.51 examples/s]", NULL, LOSS_NONE},
    {"model.safetensors:  12%|█▏        | 52.4M/440M [00:01<00:09, 41.0MB/s]", NULL, LOSS_NONE},
    /* Lightning, with tqdm and with Rich */
    {"Epoch 3:  45%|████▌     | 45/100 [00:01<00:01, 40.1it/s, v_num=0, train_loss=0.1]",
     "45/100@3", LOSS_FINITE},
    {"Epoch 3/9  ━━━━━━━━╸━━━━━━━━━ 45/100 0:00:01 • 0:00:01 40.00it/s v_num: 0.000", "45/100@3",
     LOSS_NONE},
    {"Validation DataLoader 0:  50%|█████     | 5/10 [00:00<00:00, 80.2it/s]\x1b[A", NULL,
     LOSS_NONE},
    {"Sanity Checking DataLoader 0: 100%|██████████| 2/2 [00:00<00:00, 9.1it/s]", NULL, LOSS_NONE},
    {"Epoch 0: |          | 12/? [00:00<00:00, 40.1it/s]", NULL, LOSS_NONE},
    /* timm, and PyTorch's ImageNet example */
    {"Train: 2 [  24/25 (100%)]  Loss: 6.91 (6.92)  Time: 0.101s,   79.21/s  LR: 1.000e-05",
     "24/25@2", LOSS_FINITE},
    {"Test: [   0/3]  Time: 0.210 (0.210)  Loss:   6.905 ( 6.905)  Acc@1:   0.000", NULL,
     LOSS_FINITE},
    {"Epoch: [2][  10/5005]\tTime  0.331 ( 0.402)\tLoss 6.9e+00 (7.0e+00)", "10/5005@2",
     LOSS_FINITE},
    /* nanoGPT */
    {"iter 120: loss 2.5123, time 31.02ms, mfu 0.05%", "120/0", LOSS_FINITE},
    {"step 250: train loss 1.9571, val loss 2.0682", "250/0", LOSS_FINITE},
    /* torchtitan */
    {"[rank0]:[titan] 2026-03-01 10:11:12,345 - root - INFO - \x1b[31mstep: 260  \x1b[32mloss:  "
     "8.1023  \x1b[33mmemory:  1.38GiB(1.7%)",
     "260/0", LOSS_FINITE},
    /* Megatron */
    {" [2026-03-01 10:11:12] iteration      100/  500000 | consumed samples:        51200 | "
     "learning rate: 1.5E-05 | "
     "lm loss: NAN | loss scale: 1.0 | number of nan iterations:   0 |",
     "100/500000", LOSS_NOT_FINITE},
    /* People's own */
    {"Step 1,200 of 50,000: best_loss=inf loss=0.3", "1200/50000", LOSS_FINITE},
    {"epoch 4 step 17 loss tensor(-inf)", "17/0@4", LOSS_NOT_FINITE},
    {"Epoch 3/10 finished, loss info follows", "3/10", LOSS_NONE},
    {"max_steps=1000 save_steps: 20, step time 0.5, step 0.25", NULL, LOSS_NONE},
    {"step 99999999999", NULL, LOSS_NONE},
};

START_TEST(a_line_gives_its_step_and_its_loss)
{
    struct step_number number;
    char text[64] = "none";

    if (step_number_read(&number, lines[_i].line))
        snprintf(text, sizeof text, number.epoch ? "%u/%u@%u" : "%u/%u", number.step, number.total,
                 number.epoch - 1);
    ck_assert_str_eq(text, lines[_i].number ? lines[_i].number : "none");
    ck_assert_int_eq(step_number_read_loss(lines[_i].line), lines[_i].loss);
}
END_TEST

#define BAR "\r 1%|# | $S/9000 [00:01<00:01, 1it/s]"
#define EPOCH_BAR "\rEpoch $E: 1%|# | $I/100 [00:01<00:01, 1it/s]"
#define NO_EPOCH_BAR "\r 1%|# | $I/100 [00:01<00:01, 1it/s]"
#define LOSS "step $S loss 0.5\n"

/*
 * One step a second, with 100 in an epoch. $E is the epoch, $S the step, and $I the step in its
 * epoch.
 */
struct attempt_row {
    const char *format;
    int first;
    int last;
    int skips_until; /* it races through these steps */
    int not_finite_from, not_finite_until;
};

static void print(struct counters *counters, const char *format, int step, int64_t now)
{
    const int numbers[] = {['S'] = step, ['E'] = step / 100, ['I'] = step % 100};
    struct buf text = {0};

    for (const char *at = format; *at; at++) {
        if (*at == '$')
            buf_printf(&text, "%d", numbers[(int)*++at]);
        else
            buf_add(&text, at, 1);
    }
    counters_read(counters, 0, text.data, text.len, now);
    buf_free(&text);
}

/* Appends the findings, and returns the attempt's span. */
static struct step_span play(struct buf *findings, const struct attempt_row *row,
                             struct step_span earlier, const char *progress)
{
    static struct settings settings;
    struct training_state training = {.earlier = earlier};
    struct counters counters = {0};
    const struct training_lines *seen = &counters.lines;
    struct looks looks;
    int64_t now = 1000;

    TEXT_COPY(settings.progress, progress);
    looks_init(&looks, 1, 60000);
    print(&counters, "warmup step 9000\nlog step: 50\n", 0, now);
    print(&counters, row->format, 0, now);
    for (int step = row->first; step <= row->last; step++) {
        bool is_finite = step < row->not_finite_from || step >= row->not_finite_until;
        now += step < row->skips_until ? 50 : 1000;
        print(&counters, is_finite ? row->format : "step $S loss inf\n", step, now);
        for (int batch = 0; step % 50 == 0 && batch <= 10; batch++)
            print(&counters, "\r 1%|# | $S/10 [00:01<00:01, 1it/s]\n", batch, now);
        training_take(
            &training, 0,
            &(struct training_report){
                .span = seen->span,
                .first_age = (uint32_t)(now - seen->first_at) / 1000,
                .last_age = seen->last_at ? 0 : NO_AGE,
                .finite_age = seen->finite_at ? (uint32_t)(now - seen->finite_at) / 1000 : NO_AGE,
                .not_finite_seconds =
                    seen->not_finite_since ? (uint32_t)(now - seen->not_finite_since) / 1000 : 0},
            now);
        looks.judged_at = now;
        training_judge(&training, findings, &looks, &settings);
    }
    looks_free(&looks);
    return training.span;
}

static const struct {
    struct attempt_row earlier;
    struct attempt_row attempt;
    int repeated;
    const char *finding;
} runs[] = {
    {{LOSS, 1, 860},
     {LOSS, 1, 40},
     40,
     "this attempt has not resumed: it began at step 1, as the last one did, which got to step "
     "860"},
    {{LOSS, 1, 860}, {LOSS, 801, 1000}, 60, ""},
    {{BAR, 1, 860}, {BAR, 1, 40}, 40, "this attempt has not resumed"},
    {{BAR, 1, 860}, {BAR, 861, 1000}, 0, ""}, /* its bar shows 0 first */
    {{BAR, 1, 860}, {BAR, 1, 1000, .skips_until = 800}, 860, ""},
    {{EPOCH_BAR, 1, 860},
     {EPOCH_BAR, 1, 40},
     40,
     "it began at step 1 of epoch 0, as the last one did, which got to step 60 of epoch 8"},
    {{EPOCH_BAR, 1, 860}, {EPOCH_BAR, 801, 1000}, 60, ""},
    {{NO_EPOCH_BAR, 1, 860}, {NO_EPOCH_BAR, 801, 890}, -1, ""},
    {{LOSS, 1, 9},
     {LOSS, 10, 2000, .not_finite_from = 100, .not_finite_until = 105},
     0,
     ""}, /* loss scaling */
    {{LOSS, 1, 9},
     {LOSS, 10, 2000, .not_finite_from = 100, .not_finite_until = 9999},
     0,
     "every loss has been nan or inf for 10 min 0 s"},
};

START_TEST(two_attempts_give_the_repeated_work_and_a_true_finding)
{
    struct buf findings = {0};
    const struct step_span earlier = play(&findings, &runs[_i].earlier, (struct step_span){0}, "");
    const struct step_span span = play(&findings, &runs[_i].attempt, earlier, "");

    ck_assert_int_eq(step_span_repeated(&span, &earlier), runs[_i].repeated);
    assert_has(buf_text(&findings), runs[_i].finding);
    ck_assert_int_eq(strchr(buf_text(&findings), '\n') ? (int)strlen(strchr(findings.data, '\n'))
                                                       : 0,
                     *runs[_i].finding != '\0');
    buf_free(&findings);
}
END_TEST

START_TEST(a_progress_text_that_never_comes_is_named_after_ten_minutes)
{
    struct buf findings = {0};

    play(&findings, &(struct attempt_row){LOSS, 1, 590}, (struct step_span){0}, "Loss");
    ck_assert_str_eq(buf_text(&findings), "");
    play(&findings, &(struct attempt_row){LOSS, 1, 610}, (struct step_span){0}, "Loss");
    assert_has(buf_text(&findings), "no line has had the text of progress=Loss");
    buf_free(&findings);
}
END_TEST

START_TEST(only_the_end_of_the_whole_training_is_complete)
{
    ck_assert(step_span_is_complete(&(struct step_span){.series = 1, .last = 100, .total = 100}));
    ck_assert(!step_span_is_complete(&(struct step_span){.series = 1, .last = 99, .total = 100}));
    ck_assert(!step_span_is_complete(&(struct step_span){
        .series = 1, .last = 100, .total = 100, .last_epoch = 3, .epoch_length = 100}));
}
END_TEST

START_TEST(two_halves_around_a_gap_make_no_step)
{
    struct counters counters = {0};

    print(&counters, "step 11\nstep 12\nstep 13", 0, 1000);
    counters_skip(&counters, 0);
    print(&counters, "99\nstep 500\n", 0, 2000);
    ck_assert_uint_eq(counters.lines.span.first, 11);
    ck_assert_uint_eq(counters.lines.span.last, 500);
}
END_TEST

void add_steps_tests(TCase *tests)
{
    add_table_test(tests, a_line_gives_its_step_and_its_loss, lines);
    add_table_test(tests, two_attempts_give_the_repeated_work_and_a_true_finding, runs);
    tcase_add_test(tests, a_progress_text_that_never_comes_is_named_after_ten_minutes);
    tcase_add_test(tests, only_the_end_of_the_whole_training_is_complete);
    tcase_add_test(tests, two_halves_around_a_gap_make_no_step);
}
