/* What the kernel's counters say about a task: whether it works, and whether memory ran out. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unit.h"
#include "watch/task/memory.h"
#include "watch/task/usage.h"

/* What has been added in ten seconds. */
static const struct {
    struct usage growth;
    bool is_work;
} usages[] = {
    {{0}, false},
    {{.main_cpu_ms = 10000}, false},                       /* spins in a collective */
    {{.main_cpu_ms = 100, .main_waits = 9000}, false},     /* polls every millisecond */
    {{.bytes = 900}, false},                               /* a metrics logger */
    {{.child_cpu_ms = 50}, false},                         /* the same, as a child */
    {{.child_cpu_ms = 3000, .store_cpu_ms = 2900}, false}, /* torchrun answers many hung ranks */
    {{.main_cpu_ms = 6000, .main_waits = 400}, true},      /* a training loop */
    {{.main_cpu_ms = 500, .main_waits = 6000}, true},      /* one that mostly communicates */
    {{.main_bytes = 1, .bytes = 1}, true},
    {{.bytes = 20000000}, true},    /* a thread writes a checkpoint */
    {{.child_cpu_ms = 9000}, true}, /* a compiler */
};

START_TEST(real_work)
{
    const struct usage before = {.time = 1, .main_threads = 1};
    struct usage after = usages[_i].growth;

    after.time = 10001;
    after.main_threads = 1;
    ck_assert_int_eq(usage_shows_work(&before, &after), usages[_i].is_work);
}
END_TEST

#define TASK "/system.slice/stepd.scope/job_7/step_0/user/task_1"

/* Folders stand for the cgroups, since a kernel has its memory controller in only one version. */
static const struct {
    const char *groups;
    const char *file;
} cgroups[] = {
    {"0::" TASK "\n", TASK "/memory.events"},
    {"0::" TASK "\n", "/system.slice/stepd.scope/job_7/step_0/memory.events"},
    {"0::" TASK "\n", "/step_0/user/task_1/memory.events"}, /* a container mounts an ancestor */
    {"0::/\n", "/memory.events"},                           /* and has a cgroup namespace */
    {"5:memory:/slurm/job_7\n0::/x\n", "/memory/slurm/job_7/memory.oom_control"},
};

START_TEST(kills_for_memory_are_counted)
{
    char mount[] = "/tmp/idr-torch-cgroup-XXXXXX";
    char path[512];

    ck_assert(mkdtemp(mount));
    ck_assert_int_eq(memory_open_counter(cgroups[_i].groups, mount), -1);
    snprintf(path, sizeof path, "%s%s", mount, cgroups[_i].file);
    for (char *slash = path + strlen(mount); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    fputs("oom_kill_disable 0\noom 9\noom_kill 2\noom_group_kill 0\n", file);
    fclose(file);
    int counter = memory_open_counter(cgroups[_i].groups, mount);
    for (; strlen(path) >= strlen(mount); *strrchr(path, '/') = '\0')
        remove(path);
    ck_assert_uint_eq(memory_read_counter(counter), 2);
    close(counter);
}
END_TEST

void add_progress_tests(TCase *tests)
{
    add_table_test(tests, real_work, usages);
    add_table_test(tests, kills_for_memory_are_counted, cgroups);
}
