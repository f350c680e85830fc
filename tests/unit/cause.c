#include <signal.h>

#include "step.h"
#include "unit.h"
#include "watch/output/cause.h"

#define CHAIN "\nDuring handling of the above exception, another exception occurred:\n\n"
#define ECC "RuntimeError: CUDA error: uncorrectable ECC error encountered"

static const struct {
    const char *text;
    const char *cause; /* or a part of it */
    enum cause_role role;
    enum fault_kind kind;
    int signal; /* or 0 for an exit with 1 */
} outputs[] = {
    {TRACE "ValueError: bad\nsecond line\n", "ValueError: bad", CAUSE_OWN, FAULT_PROGRAM},
    {TRACE "\x1b[1;35mKeyError\x1b[0m: \xc2\x9b'x'", "KeyError: ?'x'", CAUSE_OWN, FAULT_PROGRAM},
    {"  File \"x.py\", line 1\n    a b\n      ^\nSyntaxError: invalid syntax\n",
     "SyntaxError: invalid syntax", CAUSE_OWN, FAULT_PROGRAM},
    {TRACE GLOO "\n", "Connection closed by peer", CAUSE_LOST_PEER},
    {TRACE "ValueError: bad\n" CHAIN TRACE GLOO "\n", "ValueError: bad", CAUSE_OWN, FAULT_PROGRAM},
    {TRACE GLOO "\n" CHAIN TRACE "TrainingError: stop\n", "closed by peer", CAUSE_LOST_PEER},
    {TRACE "OSError: flaky\n" LATER "epoch 2\n" LATER TRACE GLOO "\n", "closed by peer",
     CAUSE_LOST_PEER},
    {TRACE "OSError: flaky\n" LATER "epoch 2\n" LATER "epoch 3\n", "", CAUSE_NONE, FAULT_UNKNOWN,
     SIGSEGV},
    {"\r 5%|#  | 5/99 [00:01<00:09, 5.0it/s]" TRACE "ValueError: bad\n" LATER
     "wandb: done\nException ignored in: <function f>\n" TRACE "TypeError: late\n",
     "ValueError: bad", CAUSE_OWN, FAULT_PROGRAM},
    {"[rank2]: Traceback (most recent call last):\n[rank2]:   File \"x.py\", line 1, in f\n"
     "[rank2]: ValueError: bad\n" LATER "bye\n",
     "ValueError: bad", CAUSE_OWN, FAULT_PROGRAM},
    {"2031-01-02 03:04:05 INFO loading data\n", "", CAUSE_NONE},
    {"UserWarning: an error bound was not given\n  warnings.warn(\n", "", CAUSE_NONE},
    {TRACE ECC "\nCompile with `TORCH_USE_CUDA_DSA` to see more\n", ECC, CAUSE_OWN, FAULT_HARDWARE},
    {TRACE "RuntimeError: CUDA error: an illegal memory access was encountered\n", "illegal memory",
     CAUSE_OWN, FAULT_PROGRAM},
    {TRACE "torch.OutOfMemoryError: CUDA out of memory. Tried 9 GiB\n", "CUDA out of memory",
     CAUSE_OWN, FAULT_MEMORY},
    {"Memory access fault by GPU node-3 on address 0x7f00. Reason: Unknown.\nGPU core dump "
     "failed\n",
     "Memory access fault", CAUSE_OWN, FAULT_PROGRAM, SIGABRT},
    {TRACE "torch.distributed.DistBackendError: NCCL error in: a.cpp:1, unhandled system error\n"
           "Last error:\nNET/IB : Got completion from peer 10.0.0.9<1> with error 4, opcode 0\n",
     "NET/IB : Got completion", CAUSE_OWN, FAULT_NETWORK},
    {TRACE "torch.distributed.DistBackendError: NCCL error in: a.cpp:1, unhandled system error\n"
           "Last error:\nNET/IB : Got completion from peer 10.0.0.9<1> with error 12, opcode 0\n",
     "with error 12", CAUSE_LOST_PEER, FAULT_NETWORK},
    {"terminate called after throwing an instance of 'c10::DistBackendError'\n  what():  " WATCHDOG(
         7) "\nframe #0: c10::Error\nFatal Python error: Aborted\n",
     "Watchdog caught", CAUSE_TIMED_OUT, FAULT_UNKNOWN, SIGABRT},
    {TRACE "KeyboardInterrupt\n", "KeyboardInterrupt", CAUSE_INTERRUPTED},
};

/* An error counts on either stream. */
START_TEST(last_error)
{
    struct rank_story story = {.rank = 2, .code = 1};
    struct cause cause;
    size_t row = (size_t)_i / 2;

    *(_i % 2 ? &story.out : &story.err) = outputs[row].text;
    if (outputs[row].signal) {
        story.kind = ENDED_SIGNAL;
        story.code = outputs[row].signal;
    }
    step_find_cause(&cause, &story);
    assert_has(cause.text, outputs[row].cause);
    ck_assert_int_eq(!*cause.text, !*outputs[row].cause);
    ck_assert_int_eq(cause.role, outputs[row].role);
    ck_assert_int_eq(cause.kind, outputs[row].kind);
}
END_TEST

START_TEST(a_launchers_worker_is_found_among_its_victims)
{
    const struct rank_story story = {
        .code = 1,
        .flags = ENDING_LAUNCHER,
        .err = "[rank3]: Traceback (most recent call last):\n[rank3]: ValueError: bad\n"
               "[rank2]: Traceback (most recent call last):\n[rank2]: " GLOO "\n" TRACE
               "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n====\n"};
    struct cause cause;

    step_find_cause(&cause, &story);
    ck_assert_str_eq(cause.text, "ValueError: bad");
    ck_assert_uint_eq(cause.worker, 3 + 1);
}
END_TEST

START_TEST(old_output_is_no_cause)
{
    struct cause cause;

    step_find_cause(&cause,
                    &(struct rank_story){.code = 3, .err = TRACE GLOO "\n" LATER "retrying\n"});
    cause.age += 3600000;
    cause_fit_ending(&cause, ENDED_EXIT, 3);
    ck_assert_str_eq(cause.text, "");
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

void add_cause_tests(TCase *tests)
{
    tcase_add_loop_test(tests, last_error, 0, 2 * COUNT_OF(outputs));
    tcase_add_test(tests, a_launchers_worker_is_found_among_its_victims);
    tcase_add_test(tests, old_output_is_no_cause);
    tcase_add_test(tests, numbers_and_addresses_do_not_change_an_errors_shape);
}
