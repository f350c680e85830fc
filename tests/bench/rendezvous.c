/*
 * srun's real end of the rendezvous in a child process, against simulated nodes that use the real
 * client over loopback. Prints seconds, srun's added peak memory in KiB, and bytes up and down.
 *
 * usage: bench-rendezvous NODES list|topology|racks
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "net/io.h"
#include "node/link.h"
#include "plan/plan.h"
#include "proto/order.h"
#include "srun/listener.h"
#include "srun/session.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

#define TASKS 8U
#define RACK 20U
#define PATIENCE_MS 60000

static struct error err;

static void require(bool condition)
{
    if (condition)
        return;
    say(err.text[0] ? err.text : "the benchmark failed");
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

static uint32_t none_launched(void)
{
    return 0;
}

/* Serves until the channel's other end has no more to say, then answers with its memory. */
static _Noreturn void be_srun(int listener, const struct ticket *ticket, int channel)
{
    const struct server_hooks hooks = {say, none_launched, abort};
    const struct settings settings = {.timeout = 60};
    long before = peak_kib();
    struct server *server = server_start(listener, ticket, &settings, &hooks, &err);
    char byte;

    require(server && read(channel, &byte, 1) == 0);
    server_stop(server);
    long added = peak_kib() - before;
    require(write(channel, &added, sizeof added) == sizeof added);
    exit(EXIT_SUCCESS);
}

/* "topology": names are dealt round the switches. "racks": whole racks, in random order. */
static void make_order(uint32_t *order, uint32_t count, const char *kind)
{
    uint32_t racks = count / RACK;
    unsigned short seed[3] = {1, 2, 3};

    for (uint32_t i = 0; i < count; i++)
        order[i] = strcmp(kind, "topology") == 0 ? i % RACK * racks + i / RACK : i;
    for (uint32_t rack = racks - 1; strcmp(kind, "racks") == 0 && rack > 0; rack--) {
        uint32_t other = (uint32_t)nrand48(seed) % (rack + 1);
        for (uint32_t i = 0; i < RACK; i++) {
            uint32_t kept = order[rack * RACK + i];
            order[rack * RACK + i] = order[other * RACK + i];
            order[other * RACK + i] = kept;
        }
    }
}

/* Returns the bytes sent. */
static size_t check_in(struct client *client, const struct ticket *ticket, uint32_t count,
                       uint32_t place, uint32_t index)
{
    struct hello hello = {.version = WIRE_VERSION, .tasks = TASKS};
    struct checkin in = {count * TASKS,
                         place * TASKS,
                         TASKS,
                         index,
                         .port_count = PORT_BLOCK,
                         .addr = "10.0.0.1",
                         .srun_addr = "10.0.0.100"};
    struct buf copy = {0};

    snprintf(in.node, sizeof in.node, "node%05u", index);
    snprintf(in.detail, sizeof in.detail, "ranks %u-%u, GPUs 0,1,2,3,4,5,6,7", in.first_rank,
             in.first_rank + TASKS - 1);
    in.wants_order = env_fits(NODELIST_VARIABLE, count * (strlen(in.node) + 1));
    TEXT_COPY(hello.token, ticket->token);
    TEXT_COPY(hello.host, in.node);
    require(client_open(client, "127.0.0.1", ticket, &hello, getuid(), &err) == 0);
    client_check_in(client, &in);
    wire_put_hello(&copy, &hello);
    wire_put_checkin(&copy, &in);
    size_t len = copy.len;
    buf_free(&copy);
    return len;
}

static void be_nodes(const struct ticket *ticket, uint32_t count, const char *kind, int channel)
{
    struct client *clients = calloc(count, sizeof *clients);
    uint32_t *order = calloc(2UL * count, sizeof *order);
    struct answer answer = {0};
    size_t up = 0;
    size_t down = 0;
    long memory;

    require(clients && order);
    make_order(order, count, kind);
    double start = seconds();
    for (uint32_t i = 0; i < count; i++)
        up += check_in(&clients[i], ticket, count, i, order[i]);
    for (uint32_t i = 0; i < count; i++) {
        require(client_wait(&clients[i], "", clock_now() + PATIENCE_MS, &answer, &err) ==
                CLIENT_ANSWERED);
        require(answer.world.node_rank == i);
        down += clients[i].handled;
    }
    double elapsed = seconds() - start;
    /* Real nodes decode in parallel, so one stands for all, off the clock. */
    require(order_decode(order + count, count, answer.order, answer.order_len) &&
            memcmp(order, order + count, count * sizeof *order) == 0);
    for (uint32_t i = 0; i < count; i++)
        client_close(&clients[i]);
    shutdown(channel, SHUT_WR);
    require(read(channel, &memory, sizeof memory) == sizeof memory);
    printf("%.6f %ld %zu %zu\n", elapsed, memory, up, down);
    free(clients);
    free(order);
}

int main(int argc, char **argv)
{
    struct ticket ticket;
    struct rlimit limit;
    uint32_t count = 0;
    int channel[2];

    require(argc == 3 && text_to_u32(argv[1], RACK, NODES_MAX, &count) && count % RACK == 0);
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    int listener = listener_open(&ticket, NULL, &err);
    require(listener >= 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0);
    pid_t srun = fork();
    require(srun >= 0);
    close(channel[srun == 0]);
    if (srun == 0)
        be_srun(listener, &ticket, channel[0]);
    close(listener);
    be_nodes(&ticket, count, argv[2], channel[1]);
    waitpid(srun, NULL, 0);
    return EXIT_SUCCESS;
}
