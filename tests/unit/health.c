/* The readers of a node's health, with a stand-in for NVML and a folder for sysfs. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/process.h"
#include "health/reading.h"
#include "unit.h"

static char folder[] = "/tmp/idr-torch-health-XXXXXX";

static void shell(const char *script)
{
    struct buf output = {0};

    ck_assert_int_eq(subprocess_run(&output, KIB,
                                    (const char *[]){"sh", "-ec", script, folder, NULL}, environ,
                                    100000),
                     0);
    buf_free(&output);
}

static void enter_folder(void)
{
    TEXT_COPY(folder, "/tmp/idr-torch-health-XXXXXX");
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

/*
 * The reading's clock stands still, unless the source `hangs`. Then it races once "began" exists.
 */
static struct health_answer read_health(struct reading_plan plan, enum health_source source,
                                        bool hangs)
{
    char *env[] = {"PATH=/usr/bin:/bin", ("LD_LIBRARY_PATH=:/nowhere:" STAND_IN_DIR),
                   "NVML_FAULT=fault", "SLURM_STEP_GPUS=0", NULL};
    struct reading reading = {0};
    int64_t now = 0;

    plan.env = env;
    reading_start(&reading, &plan, now);
    while (reading_work(&reading, now)) {
        poll(NULL, 0, 1);
        if (hangs && access("began", F_OK) == 0 && !reading.readers[source].is_killed)
            now += 1000;
    }
    if (hangs)
        ck_assert_int_eq(now, health_is_hardware(source) ? 30000 : 60000);
    return reading.health.answers[source];
}

static const struct {
    const char *fault; /* see tests/cluster/nvml.c */
    const char *gpus;
    enum health_state state;
    const char *text;
} gpu_rows[] = {
    {"", "0,1,2,3", HEALTH_GOOD, ""},
    {"230 3 1", "0,1,2,3", HEALTH_BAD, "GPU 3 (0000:9b:00.0) needs a reset"},
    {"230 3 2", "3", HEALTH_BAD, "GPU 3 (0000:9b:00.0) needs a reboot"},
    {"230 1 4", "GPU-a1", HEALTH_BAD, "GPU 1 (0000:99:00.0) needs a reset"},
    {"230 3 1", "0,1", HEALTH_GOOD, ""}, /* it is another job's */
    {"handle 2 15", "1,2", HEALTH_BAD, "GPU 2 is lost"},
    {"handle 2 999", "1,2", HEALTH_BAD, "GPU 2 cannot be reached (NVML: unknown error)"},
    {"count 0 3", "0,1,2,3", HEALTH_BAD, "NVML finds only 3 of the step's 4 GPUs"},
    {"count 0 1", "0,1,2,3", HEALTH_GOOD, ""}, /* a cgroup shows the task's own GPU alone */
    {"count 0 2", "MIG-1,MIG-2,MIG-3", HEALTH_GOOD, ""},
    {"field 2 16", "2", HEALTH_BAD, "GPU 2 (0000:9a:00.0) needs a reset"},
    {"init 0 15", "0", HEALTH_BAD, "a GPU is lost"},
    {"count 0 1", "7", HEALTH_GOOD, ""}, /* a cgroup has renumbered it */
    {"field 2 3", "2", HEALTH_GOOD, ""}, /* an old driver */
    {"4 2 9", "2", HEALTH_GOOD, ""},     /* ECC errors of any age */
    {"145 2 1", "2", HEALTH_NOTE,
     "GPU 2 (0000:9a:00.0) has at some time failed to remap a row of its memory"},
    {"handle 2 4", "2", HEALTH_UNKNOWN, ""},
    {"init 0 9", "0", HEALTH_UNKNOWN, ""},
    {"init 0 18", "0", HEALTH_UNKNOWN, ""},
    {"230 0 1", "", HEALTH_UNKNOWN, ""},
    {"crash", "0", HEALTH_NOTE, "the GPU driver crashed the process that asked it"},
    {"exit", "0", HEALTH_NOTE, "the GPU driver crashed the process that asked it"},
    {"hang", "0", HEALTH_BAD, "the GPU driver gave no answer in 30 s"},
};

START_TEST(a_steps_gpus)
{
    struct gpus gpus = {.count = text_count_fields(gpu_rows[_i].gpus)};
    char script[64];

    enter_folder();
    TEXT_COPY(gpus.ids, gpu_rows[_i].gpus);
    snprintf(script, sizeof script, "echo %s >fault; touch began", gpu_rows[_i].fault);
    shell(script);
    struct health_answer answer = read_health((struct reading_plan){.gpus = &gpus, .bound_gpus = 1},
                                              HEALTH_GPU, strcmp(gpu_rows[_i].fault, "hang") == 0);
    shell("rm -r $0");
    ck_assert_str_eq(answer.text, gpu_rows[_i].text);
    ck_assert_int_eq(answer.state, gpu_rows[_i].state);
}
END_TEST

static const struct {
    const char *change;
    enum health_state state;
    const char *text;
} port_rows[] = {
    {"true", HEALTH_GOOD, ""},
    {"echo '1: DOWN' >b/ports/1/state", HEALTH_BAD, "InfiniBand port b:1 is down"},
    {"echo '2: INIT' >a/ports/1/state", HEALTH_BAD, "InfiniBand port a:1 is down"},
    {"rm -r b", HEALTH_BAD, "InfiniBand port b:1 has gone, with its adapter"},
    {"echo 8 >a/ports/1/counters/link_downed", HEALTH_NOTE,
     "InfiniBand port a:1 went down and came back"},
    {"echo '5: ACTIVE_DEFER' >a/ports/1/state", HEALTH_GOOD, ""},
    {"echo 9 >a/ports/2/counters/link_downed", HEALTH_GOOD, ""},
};

/* Port a:2 is down all along, and b has no counters. */
START_TEST(the_ports_that_were_active)
{
    static struct infiniband ports;

    enter_folder();
    shell(
        "mkdir -p a/ports/1/counters a/ports/2/counters b/ports/1; echo '1: DOWN' >a/ports/2/state;"
        "echo '4: ACTIVE' | tee a/ports/1/state b/ports/1/state; echo 7 "
        ">a/ports/1/counters/link_downed");
    infiniband_find_active(&ports, folder);
    infiniband_note_counters(&ports);
    shell(port_rows[_i].change);
    struct health_answer answer =
        read_health((struct reading_plan){.ports = &ports}, HEALTH_PORT, false);
    shell("rm -r $0");
    ck_assert_str_eq(answer.text, port_rows[_i].text);
    ck_assert_int_eq(answer.state, port_rows[_i].state);
}
END_TEST

static const struct {
    const char *command;
    enum health_state state;
    const char *text; /* or its start */
} command_rows[] = {
    {"echo all is well", HEALTH_GOOD, ""},
    {"echo one; printf '  no \\033[1m/data\\r\\n\\n' >&2; exit 2", HEALTH_BAD, "no ?[1m/data"},
    {"exit 3", HEALTH_BAD, "node-check exits with 3"},
    {"seq 200000; cat; exit 1", HEALTH_BAD, "200000"},
    {"sleep 999 & exit 0", HEALTH_GOOD, ""},
    {"./missing", HEALTH_NOTE, "node-check cannot be started: "},
    {"kill -TERM $$", HEALTH_UNKNOWN, ""},
    {"touch began; sleep 999", HEALTH_BAD, "node-check gave no answer in 60 s"},
    {"touch began; yes", HEALTH_BAD, "node-check gave no answer in 60 s"},
};

START_TEST(a_users_check)
{
    const char *command = command_rows[_i].command;

    enter_folder();
    struct health_answer answer = read_health((struct reading_plan){.user_check = command},
                                              HEALTH_USER_CHECK, strstr(command, "began"));
    shell("rm -r $0");
    ck_assert_msg(text_starts_with(answer.text, command_rows[_i].text), "'%s'", answer.text);
    ck_assert_int_eq(answer.state, command_rows[_i].state);
}
END_TEST

void add_health_tests(TCase *tests)
{
    add_table_test(tests, a_steps_gpus, gpu_rows);
    add_table_test(tests, the_ports_that_were_active, port_rows);
    add_table_test(tests, a_users_check, command_rows);
}
