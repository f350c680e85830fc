/*
 * srun's real session in a child process, against simulated nodes that use the real link over
 * loopback. Prints seconds, srun's added peak memory in KiB, and bytes up and down.
 *
 * usage: bench-rendezvous NODES list|topology|racks|check|watch|findings
 *
 * With "check" the nodes report that their probes passed. With "watch" the clock runs from when
 * every rank fails until srun has its verdict. With "findings" every node reports a hot GPU until
 * srun has said so, and the seconds are the CPU time that srun and its monitor have used in all.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/check.h"
#include "common/order.h"
#include "link/helper.h"
#include "link/link.h"
#include "plan/builtin.h"
#include "run/start.h"
#include "srun/listener.h"
#include "srun/session.h"
#include "util/clock.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/frames.h"
#include "watch/look/look.h"

#define TASKS 8U
#define RACK 20U
#define PATIENCE_MS 60000

static struct error err;
static struct session_config config;
static const char *expected = "ranks failed alike"; /* in a line of the monitor's */
static bool has_expected;
static uint32_t count;
static bool wants_order;
static size_t up;
static size_t down;

static void require(bool condition)
{
    if (condition)
        return;
    log_line(LOG_ERROR, "%s", err.text[0] ? err.text : "the benchmark failed");
    exit(EXIT_FAILURE);
}

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static long peak_kib(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

struct cost {
    long kib;
    double cpu_seconds;
};

static struct cost cost_since(long kib_before)
{
    return (struct cost){peak_kib() - kib_before, (double)clock() / CLOCKS_PER_SEC};
}

static uint32_t none_launched(void)
{
    return 0;
}

static void keep_line(const char *line)
{
    error_format(&err, "%s", line);
    has_expected |= strstr(line, expected) != NULL;
}

/* Starts the real monitor, as the plugin does but for the exec. It answers with its cost. */
static struct channel start_monitor(int listener)
{
    struct step_brief brief = {.handoff.settings = config.settings, .nodes = count};
    struct buf frame = {0};
    int ends[2];

    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    if (fork() == 0) {
        struct channel srun = {.fd = ends[1]};
        long before = peak_kib();
        close(listener);
        close(ends[0]);
        require(start_step(&srun) == EXIT_SUCCESS && has_expected);
        const struct cost cost = cost_since(before);
        helper_put(&frame, FRAME_END, &cost, sizeof cost, NULL);
        exit(!channel_send(&srun, &frame));
    }
    close(ends[1]);
    struct channel monitor = {.fd = ends[0]};
    helper_put(&frame, FRAME_BRIEF, &brief, sizeof brief, environ);
    require(channel_send_with(&monitor, &frame, (int[]){STDOUT_FILENO, STDERR_FILENO}, 2));
    return monitor;
}

static struct cost end_monitor(struct channel *monitor)
{
    static const struct step_end end = {.code = 1};
    struct buf out = {0};
    struct frame frame;
    struct cost cost = {0};

    helper_put(&out, FRAME_END, &end, sizeof end, NULL);
    require(channel_send(monitor, &out) &&
            channel_receive(monitor, &frame, clock_now() + PATIENCE_MS) &&
            channel_receive(monitor, &frame, clock_now() + PATIENCE_MS) &&
            helper_get(&cost, sizeof cost, &frame, FRAME_END));
    return cost;
}

/* Serves until the channel's other end has no more to say, then answers with its cost. */
static _Noreturn void be_srun(int listener, int channel)
{
    static struct channel monitor;
    long before = peak_kib();
    char byte;

    log_set_outlets(keep_line, NULL);
    if (config.settings.watch) {
        monitor = start_monitor(listener);
        config.controller = &monitor;
    }
    struct session *session = session_start(listener, &config, &err);
    require(session && read(channel, &byte, 1) == 0);
    require(!session_stop(session).failed && !err.text[0]);
    struct cost cost = cost_since(before);
    if (config.controller) {
        const struct cost monitors = end_monitor(&monitor);
        cost.kib += monitors.kib;
        cost.cpu_seconds += monitors.cpu_seconds;
    }
    require(write(channel, &cost, sizeof cost) == sizeof cost);
    exit(EXIT_SUCCESS);
}

/* "topology": names are dealt round the switches. "racks": whole racks, in random order. */
static void make_order(uint32_t *order, const char *kind)
{
    uint32_t racks = count / RACK;
    unsigned short seed[3] = {1, 2, 3};

    for (uint32_t i = 0; i < count; i++)
        order[i] = strcmp(kind, "topology") == 0 ? i % RACK * racks + i / RACK : i;
    for (uint32_t left = racks; strcmp(kind, "racks") == 0 && left > 1; left--) {
        uint32_t rack = left - 1;
        uint32_t other = (uint32_t)nrand48(seed) % left;
        for (uint32_t i = 0; i < RACK; i++) {
            uint32_t kept = order[rack * RACK + i];
            order[rack * RACK + i] = order[other * RACK + i];
            order[other * RACK + i] = kept;
        }
    }
}

static void send_counted(struct link *link, struct buf *frames)
{
    up += frames->len;
    link_send(link, frames);
}

static struct frame receive(struct link *link, enum frame_type type)
{
    struct frame frame;

    /* Our own slowness makes srun ask for the list, which no real node of a quick step is. */
    do {
        require(link_receive(link, &frame, clock_now() + PATIENCE_MS) == LINK_FRAME);
    } while (frame.type == FRAME_ASK_LIST);
    require(frame.type == (int)type);
    down += link->handled;
    return frame;
}

static void check_in(struct link *link, uint32_t place, uint32_t index)
{
    static const struct offer offer = {
        .probe_port = 40000,
        .probe_key = "0123456789abcdef0123456789abcdef",
        .node_addr = "10.0.0.1",
        .master_addr = "10.0.0.1",
        .network_count = 2,
        .networks = {{"eth0", "10.0.0.1", 16, true}, {"ib0", "10.1.0.1", 16, true}}};
    struct hello hello = {.tasks = TASKS, .protocol = PROTOCOL, .release = PACKAGE_VERSION};
    struct checkin in = {count * TASKS,
                         place * TASKS,
                         TASKS,
                         index,
                         .port_count = PORT_BLOCK,
                         .addr = "10.0.0.1",
                         .srun_addr = "10.0.0.100"};
    struct buf frame = {0};

    snprintf(in.node, sizeof in.node, "node%05u", index);
    snprintf(in.detail, sizeof in.detail, "ranks %u-%u, GPUs 0,1,2,3,4,5,6,7", in.first_rank,
             in.first_rank + TASKS - 1);
    wants_order = env_fits(NODELIST_VARIABLE, count * (strlen(in.node) + 1));
    in.wants_order = wants_order;
    if (config.settings.check != CHECK_OFF)
        in.offer = offer;
    TEXT_COPY(hello.token, config.ticket.token);
    TEXT_COPY(hello.host, in.node);
    require(link_open(link, "127.0.0.1", config.ticket.port, &hello, getuid(), &err) == 0);
    hello_put(&frame, &hello);
    up += frame.len;
    buf_truncate(&frame, 0);
    message_put(&frame, &checkin_message, &in);
    send_counted(link, &frame);
}

static void pass_check(struct link *links)
{
    for (uint32_t i = 0; i < count; i++) {
        struct frame frame = receive(&links[i], FRAME_PROBE);
        struct probe_request request;
        struct probe_report report = {0};
        struct buf frames = {0};
        require(message_get(&request, &probe_request_message, &frame) && request.count <= 2);
        while (report.count < request.count)
            report.results[report.count++].outcome = PROBE_PASSED;
        message_put(&frames, &probe_report_message, &report);
        send_counted(&links[i], &frames);
    }
    receive(links, FRAME_STOP_PROBES);
    link_send_text(links, FRAME_STOP_PROBES, "");
}

static void fail_all(struct link *links)
{
    up = down = 0;
    for (uint32_t rank = 0; rank < count * TASKS; rank++) {
        struct ending ending = {
            .rank = rank, .code = 1, .cause = {.meaning = MEANS_OWN, .quote_count = 2}};
        struct buf frame = {0};
        snprintf(ending.cause.text, CAUSE_SIZE, "OutOfMemoryError: rank %u %0*d", rank,
                 CAUSE_SIZE - 40, 0);
        TEXT_COPY(ending.cause.quote[0].text,
                  "File \"/home/user/project/train.py\", line 35, in step");
        TEXT_COPY(ending.cause.quote[1].text, ending.cause.text);
        message_put(&frame, &ending_message, &ending);
        message_put(&frame, &task_exit_message, &(struct task_exit){.rank = rank, .status = 256});
        send_counted(&links[rank / TASKS], &frame);
    }
}

/* The clocks differ from node to node, so that no two lines can simply be merged. */
static void report_heat(struct link *links)
{
    up = down = 0;
    for (int round = 0; round < LOOKS_TO_HOLD + 4; round++) {
        int64_t next = clock_now() + look_period_ms();
        for (uint32_t i = 0; i < count; i++) {
            struct look look = {.gpus.count = TASKS};
            struct buf frame = {0};
            for (uint32_t gpu = 0; gpu < TASKS; gpu++)
                look.gpus.items[gpu] = (struct gpu_use){
                    .number = gpu, .known = KNOWS_BUSY, .busy = 90, .megahertz = 1830};
            look.gpus.items[i % TASKS].reasons = SLOWED_BY_HEAT;
            look.gpus.items[i % TASKS].megahertz = 300 + i % 500;
            message_put(&frame, &look_message, &look);
            send_counted(&links[i], &frame);
        }
        int64_t left = next - clock_now();
        poll(NULL, 0, left > 0 ? (int)left : 0);
    }
}

static void be_nodes(const char *kind, int channel)
{
    struct link *links = calloc(count, sizeof *links);
    uint32_t *order = calloc(2UL * count, sizeof *order);
    struct answer answer;
    struct buf sent_order = {0};
    struct frame frame;
    struct cost cost;
    bool has_findings = strcmp(kind, "findings") == 0;

    require(links && order);
    make_order(order, kind);
    double start = seconds();
    for (uint32_t i = 0; i < count; i++)
        check_in(&links[i], i, order[i]);
    if (config.settings.check != CHECK_OFF)
        pass_check(links);
    for (uint32_t i = 0; i < count; i++) {
        if (wants_order) {
            frame = receive(&links[i], FRAME_ORDER);
            buf_truncate(&sent_order, 0);
            buf_add(&sent_order, frame.body, frame.len);
        }
        frame = receive(&links[i], FRAME_ANSWER);
        require(message_get(&answer, &answer_message, &frame) && answer.world.node_rank == i);
    }
    double elapsed = seconds() - start;
    /* Real nodes decode in parallel, so one stands for all, off the clock. */
    require(!wants_order || (order_decode(order + count, count, sent_order.data, sent_order.len) &&
                             memcmp(order, order + count, count * sizeof *order) == 0));
    buf_free(&sent_order);
    start = seconds();
    if (has_findings)
        report_heat(links);
    else if (config.settings.watch)
        fail_all(links);
    for (uint32_t i = 0; i < count; i++)
        link_close(&links[i]);
    shutdown(channel, SHUT_WR);
    require(read(channel, &cost, sizeof cost) == sizeof cost);
    if (has_findings)
        elapsed = cost.cpu_seconds;
    else if (config.settings.watch)
        elapsed = seconds() - start;
    printf("%.6f %ld %zu %zu\n", elapsed, cost.kib, up, down);
    free(links);
    free(order);
}

int main(int argc, char **argv)
{
    struct rlimit limit;
    int channel[2];

    require(argc == 3 && text_to_u32(argv[1], RACK, NODES_MAX, &count) && count % RACK == 0);
    config = (struct session_config){
        .settings = settings_defaults, .launched = none_launched, .end_step = abort};
    config.settings.watch = strcmp(argv[2], "watch") == 0;
    if (strcmp(argv[2], "findings") == 0) {
        config.settings.watch = true;
        expected = "some GPUs are slowed";
        setenv("IDR_TORCH_LOOK_MS", "1000", 1);
    }
    config.settings.check = strcmp(argv[2], "check") == 0 ? CHECK_ON : CHECK_OFF;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    int listener = listener_open(&config.ticket, NULL, &err);
    require(listener >= 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0);
    pid_t srun = fork();
    require(srun >= 0);
    close(channel[srun == 0]);
    if (srun == 0)
        be_srun(listener, channel[0]);
    close(listener);
    be_nodes(argv[2], channel[1]);
    waitpid(srun, NULL, 0);
    return EXIT_SUCCESS;
}
