/* Trying TCP connections to other nodes, and answering theirs, without ever blocking. */
#ifndef IDR_COMMON_PROBE_H
#define IDR_COMMON_PROBE_H

#include "net/io.h"
#include "util/clock.h"
#include "util/limits.h"

/* Two for each of five networks, and one for NCCL's. */
#define PROBE_TARGETS_MAX 11U
#define PROBE_ATTEMPTS 8U
#define PROBE_CALLERS_MAX 64U

/* These numbers travel. */
enum probe_outcome {
    PROBE_TIMED_OUT,
    PROBE_PASSED,
    PROBE_REFUSED,
    PROBE_UNREACHABLE,
    PROBE_OTHER_HOST,
    PROBE_SMALL_ONLY,
    PROBE_OUTCOMES
};

struct probe_target {
    char addr[IP_SIZE];
    char key[TOKEN_LEN + 1]; /* the target's: we send its first half, and expect the second */
    uint32_t port;
    uint32_t large; /* 1: also exchange more than a jumbo frame each way */
};

struct probe_socket {
    int fd; /* -1 when unused */
    uint32_t sent;
    uint32_t received;
};

struct probe {
    struct probe_target target;
    enum probe_outcome outcome; /* the most telling so far */
    uint32_t started;
    int64_t last_start;
    struct probe_socket attempts[PROBE_ATTEMPTS];
};

enum { PROBE_EPHEMERAL, PROBE_MASTER, PROBE_LISTENERS };

struct prober {
    char key[TOKEN_LEN + 1];
    int listeners[PROBE_LISTENERS];
    struct probe_socket callers[PROBE_CALLERS_MAX];
    uint32_t next_caller;
    struct probe probes[PROBE_TARGETS_MAX];
    uint32_t count;
    uint32_t milliseconds;
    struct stopwatch watch;
};

void prober_init(struct prober *prober);

/* Listens on an ephemeral port, and on `master_port` unless it is 0. Returns the first, or 0. */
uint32_t prober_listen(struct prober *prober, uint32_t master_port);

/* Replaces the probes. `count` is at most PROBE_TARGETS_MAX. */
void prober_start(struct prober *prober, const struct probe_target *targets, uint32_t count,
                  uint32_t milliseconds);

/* Does what can be done, waiting up to `milliseconds` or until `fd` is readable. */
void prober_work(struct prober *prober, int fd, int milliseconds);

/* Whether every probe has its outcome. */
bool prober_is_done(struct prober *prober);

/* Closes everything, and leaves no TIME_WAIT. */
void prober_close(struct prober *prober);

#endif
