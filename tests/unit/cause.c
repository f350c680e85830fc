#include <signal.h>

#include "unit.h"
#include "watch/cause.h"

#define TRACE "Traceback (most recent call last):\n  File \"x.py\", line 1, in <module>\n    f()\n"
#define GLOO "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:1"
#define CHAIN "\nDuring handling of the above exception, another exception occurred:\n\n"
#define LATER "\v" /* a second passes */

static const struct {
    const char *text;
    int signal; /* or 0 for an exit with 1 */
    bool is_agent;
    bool lost_peer;
    const char *cause;
} outputs[] = {
    {TRACE "ValueError: bad\nsecond line\n", 0, false, false, "ValueError: bad"},
    {TRACE "\x1b[1;35mKeyError\x1b[0m: \xc2\x9b'x'", 0, false, false, "KeyError: ?'x'"},
    {"  File \"x.py\", line 1\n    a b\n      ^\nSyntaxError: invalid syntax\n", 0, false, false,
     "SyntaxError: invalid syntax"},
    {TRACE GLOO "\n", 0, false, true, GLOO},
    {TRACE "ConnectionResetError: [Errno 104] Connection reset by peer\n", 0, false, false,
     "ConnectionResetError: [Errno 104] Connection reset by peer"},
    {TRACE "ValueError: bad\n" CHAIN TRACE GLOO "\n", 0, false, false, "ValueError: bad"},
    {TRACE GLOO "\n" CHAIN TRACE "TrainingError: stop\n", 0, false, true, GLOO},
    {TRACE "KeyError: 1\n" CHAIN TRACE "ValueError: no such layer\n", 0, false, false,
     "ValueError: no such layer"},
    {TRACE "OSError: flaky\n" LATER TRACE GLOO "\n", 0, false, true, GLOO},
    {TRACE "OSError: flaky\n" LATER "epoch 2\nthe loss is NaN\n", 0, false, false,
     "the loss is NaN"},
    {TRACE "OSError: flaky\n", SIGSEGV, false, false, ""},
    {"\r 5%|#  | 5/99 [00:01<00:09, 5.0it/s]" TRACE "ValueError: bad\n" LATER
     "wandb: done\nException ignored in: <function f>\n" TRACE "TypeError: late\n",
     0, false, false, "ValueError: bad"},
    {"[rank2]: Traceback (most recent call last):\n[rank2]:   File \"x.py\", line 1, in "
     "f\n[rank2]: ValueError: bad\n" LATER "bye\n",
     0, false, false, "ValueError: bad"},
    {TRACE "torch.distributed.DistBackendError: NCCL error in: "
           "ProcessGroupNCCL.cpp\nncclRemoteError: A call failed\n",
     0, false, true, "torch.distributed.DistBackendError: NCCL error in: ProcessGroupNCCL.cpp"},
    {"terminate called after throwing an instance of 'c10::DistBackendError'\n  what():  Watchdog "
     "caught collective operation timeout: x\n"
     "frame #0: c10::Error\nFatal Python error: Aborted\n",
     SIGABRT, false, true, "what():  Watchdog caught collective operation timeout: x"},
    {TRACE GLOO "\n" TRACE "ValueError: bad\nE failed (exitcode: 1) local_rank: 0\n" TRACE
                "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n====\n  "
                "traceback : see\n",
     0, true, false, "ValueError: bad"},
    {TRACE GLOO "\nE failed (exitcode: -11) local_rank: 0 (pid: 7) of binary: python\n", 0, true,
     false, "failed (exitcode: -11) local_rank: 0 (pid: 7)"},
};

START_TEST(standard_error)
{
    struct cause_reader reader = {.is_agent = outputs[_i].is_agent};
    struct ending ending = {.kind = outputs[_i].signal ? ENDED_SIGNAL : ENDED_EXIT,
                            .code = outputs[_i].signal ? outputs[_i].signal : 1};
    int64_t now = 100000;

    /* A byte at a time, since a read may end anywhere. */
    for (const char *at = outputs[_i].text; *at; at++) {
        now += *at == *LATER ? 1000 : 0;
        cause_feed(&reader, at, *at != *LATER, now);
    }
    cause_conclude(&reader, &ending, now);
    ck_assert_str_eq(ending.cause, outputs[_i].cause);
    ck_assert_int_eq(ending.flags & ENDING_LOST_PEER, outputs[_i].lost_peer);
}
END_TEST

START_TEST(old_output_is_no_cause)
{
    struct cause_reader reader = {0};
    struct ending ending = {.code = 3};

    cause_feed(&reader, TRACE GLOO "\nretrying\n", strlen(TRACE GLOO "\nretrying\n"), 1000);
    cause_conclude(&reader, &ending, 3600000);
    ck_assert(!ending.cause[0] && !ending.flags);
}
END_TEST

void add_cause_tests(TCase *tests)
{
    add_table_test(tests, standard_error, outputs);
    tcase_add_test(tests, old_output_is_no_cause);
}
