/*
 * The network check. Each node probes the next in rank order, and a few also the master's port.
 * NCCL picks an interface by rules of its own, so a node with GPUs also probes that address.
 *
 *   FIRST     the network that the nodes would use; this is all that a healthy step does
 *   SECOND    after a failure: that one again, so that a hiccup is not reported, and the others
 *   STOPPING  the master closes MASTER_PORT before any program can dial it
 */
#include <stdlib.h>
#include <string.h>

#include "common/check.h"
#include "srun/networks.h"
#include "srun/phase.h"
#include "util/log.h"
#include "util/text.h"

#define FIRST_MS 2500
#define SECOND_MS 4000
#define MASTER_SAMPLE 8U
/*
 * A node that reports nothing is suspended or cut off from srun, which says nothing of the others.
 */
#define REPORT_MS 20000

enum stage { FIRST, SECOND, STOPPING };

struct check {
    enum stage stage;
    struct stopwatch waited;
    struct network networks[NETWORKS_MAX];
    uint32_t network_count;           /* in this stage */
    struct network_outcome *outcomes; /* by network, then by node */
    struct network_outcome *nccl;     /* by node */
    bool *reported;
    uint32_t report_count;
    char ephemeral_ports[16];
};

static bool probes_master(const struct session *session, const struct network *network,
                          uint32_t node)
{
    uint32_t stride = (session->roster.count - 2) / MASTER_SAMPLE + 1;

    return node && (node - 1) % stride == 0 && network->master_addr[0];
}

/* Where NCCL picks what the first probe tries anyway, that probe answers for both. */
static bool probes_nccl(const struct session *session, uint32_t node)
{
    const struct check *check = session->state;
    const struct roster *roster = &session->roster;
    uint32_t target = network_nccl_target(roster, node);

    if (target == NO_NODE)
        return false;
    return target != (node + 1) % roster->count ||
           strcmp(roster->members[target].offer->nccl.addr,
                  network_address(check->networks, roster, target)) != 0;
}

static void add_target(struct probe_request *request, const char *addr, uint32_t port,
                       const struct offer *offer, bool large)
{
    struct probe_target *target = &request->targets[request->count++];

    *target = (struct probe_target){.port = port, .large = large};
    TEXT_COPY(target->addr, addr);
    TEXT_COPY(target->key, offer->probe_key);
}

static void start_probes(struct session *session, enum stage stage, uint32_t network_count)
{
    struct check *check = session->state;
    const struct roster *roster = &session->roster;

    check->stage = stage;
    check->network_count = network_count;
    check->report_count = 0;
    check->waited = stopwatch_start();
    for (uint32_t i = 0; i < roster->count; i++) {
        uint32_t next = (i + 1) % roster->count;
        const struct offer *offer = roster->members[next].offer;
        struct probe_request request = {.milliseconds = stage == FIRST ? FIRST_MS : SECOND_MS};
        struct buf frame = {0};
        for (const struct network *at = check->networks; at < check->networks + network_count;
             at++) {
            add_target(&request, network_address(at, roster, next), offer->probe_port, offer, true);
            if (probes_master(session, at, i))
                add_target(&request, at->master_addr, roster->master.port, roster->members[0].offer,
                           false);
        }
        if (probes_nccl(session, i)) {
            offer = roster->members[network_nccl_target(roster, i)].offer;
            add_target(&request, offer->nccl.addr, offer->probe_port, offer, true);
        }
        check->reported[i] = false;
        message_put(&frame, &probe_request_message, &request);
        session_send(session, roster->members[i].owner, &frame);
    }
}

static void stop_probes(struct session *session)
{
    struct check *check = session->state;
    const struct member *master = &session->roster.members[0];

    check->stage = STOPPING;
    check->waited = stopwatch_start();
    if (master->offer)
        session_send_text(session, master->owner, FRAME_STOP_PROBES, "");
    else
        session_next(session, &answer_phase);
}

static bool passed(const struct session *session, const struct network_outcome *outcomes)
{
    for (uint32_t i = 0; i < session->roster.count; i++)
        if (outcomes[i].next != PROBE_PASSED || outcomes[i].master != PROBE_PASSED)
            return false;
    return true;
}

/* We set NCCL_SOCKET_IFNAME only where it is unset, so the user's own choice stays. */
static bool nccl_can_move(const struct roster *roster)
{
    for (uint32_t i = 0; i < roster->count; i++)
        if (roster->members[i].offer->pins & PIN_NCCL)
            return false;
    return true;
}

/* Describes the failures on the default network, or those on NCCL's. */
static void diagnose(struct buf *out, const struct session *session, bool of_nccl, bool with_fix)
{
    const struct check *check = session->state;
    const struct settings *settings = &session->config.settings;
    struct network_trial trial = {.roster = &session->roster,
                                  .network = check->networks,
                                  .outcomes = check->outcomes,
                                  .ephemeral_ports = check->ephemeral_ports,
                                  .port_low = settings->port_low,
                                  .port_high = settings->port_high};

    if (settings->port)
        trial.port_low = trial.port_high = settings->port;
    if (of_nccl) {
        trial.network = NULL;
        trial.outcomes = check->nccl;
    }
    network_diagnose(out, &trial, with_fix);
}

static void change_network(struct session *session, const struct network *network)
{
    const struct check *check = session->state;
    struct roster *roster = &session->roster;
    bool only_nccl_failed = passed(session, check->outcomes);
    uint32_t pins = roster->members[0].offer->pins;
    struct buf setting = {0};
    struct buf cause = {0};
    char addr[IP_SIZE];

    network_write_setting(&setting, network, roster);
    diagnose(&cause, session, only_nccl_failed, false);
    /* The user has exported a MASTER_ADDR on this network, so moving there needs no notice. */
    if (only_nccl_failed || !(pins & PIN_EXPORTED_MASTER) ||
        strcmp(network->master_addr, session->world.master_addr) != 0)
        log_line(LOG_NOTICE,
                 "network check: %s; using %s instead, and interface=%s skips this search",
                 buf_text(&cause), buf_text(&setting), buf_text(&setting));
    if (!(pins & PIN_MASTER))
        TEXT_COPY(session->world.master_addr, network->master_addr);
    for (uint32_t i = 0; i < roster->count; i++) {
        TEXT_COPY(addr, network_address(network, roster, i));
        TEXT_COPY(roster->members[i].offer->node_addr, addr);
    }
    session->network_changed = true;
    buf_free(&setting);
    buf_free(&cause);
}

/* The first network from `first` on that passed, or network_count. */
static uint32_t find_good(const struct session *session, uint32_t first)
{
    const struct check *check = session->state;
    uint32_t good = first;

    while (good < check->network_count &&
           !passed(session, check->outcomes + (size_t)good * session->roster.count))
        good++;
    return good;
}

static void judge_probes(struct session *session)
{
    struct check *check = session->state;
    bool default_passed = passed(session, check->outcomes);
    bool nccl_passed = passed(session, check->nccl);
    bool nccl_must_move = !nccl_passed && nccl_can_move(&session->roster);
    uint32_t good = find_good(session, nccl_must_move ? 1 : 0);
    bool moves = good > 0 && good < check->network_count;
    struct buf text = {0};

    if (!(default_passed && nccl_passed) && check->stage == FIRST) {
        start_probes(
            session, SECOND,
            networks_find(check->networks, &session->roster, nccl_must_move && default_passed));
        return;
    }
    /*
     * The failure is described first, because moving to another network replaces the addresses
     * that it names.
     */
    if (!default_passed && !moves)
        diagnose(&text, session, false, true);
    else if (!nccl_passed && !(moves && nccl_must_move))
        diagnose(&text, session, true, true);
    if (moves)
        change_network(session, &check->networks[good]);
    else if (!text.len)
        log_line(LOG_VERBOSE, "network check: passed");
    if (text.len && session->config.settings.check == CHECK_STRICT) {
        session_fail(session, "network check: %s", text.data);
    } else {
        if (text.len)
            log_line(LOG_NOTICE, "network check: %s", text.data);
        stop_probes(session);
    }
    buf_free(&text);
}

static uint8_t next_outcome(const struct probe_report *report, uint32_t *at)
{
    uint32_t outcome = *at < report->count ? report->results[(*at)++].outcome : PROBE_TIMED_OUT;

    return (uint8_t)(outcome < PROBE_OUTCOMES ? outcome : PROBE_UNREACHABLE);
}

static void on_frame(struct session *session, struct connection *node, const struct frame *frame)
{
    struct check *check = session->state;
    uint32_t count = session->roster.count;
    struct probe_report report;

    if (check->stage == STOPPING) {
        if (frame->type == FRAME_STOP_PROBES)
            session_next(session, &answer_phase);
        return;
    }
    if (!node->checked_in || check->reported[node->member] ||
        !message_get(&report, &probe_report_message, frame))
        return;
    uint32_t at = 0;
    for (uint32_t i = 0; i < check->network_count; i++) {
        struct network_outcome *outcome = &check->outcomes[(size_t)i * count + node->member];
        *outcome = (struct network_outcome){next_outcome(&report, &at), PROBE_PASSED};
        if (probes_master(session, &check->networks[i], node->member))
            outcome->master = next_outcome(&report, &at);
    }
    struct network_outcome *nccl = &check->nccl[node->member];
    *nccl = (struct network_outcome){PROBE_PASSED, PROBE_PASSED};
    if (probes_nccl(session, node->member))
        nccl->next = next_outcome(&report, &at);
    else if (network_nccl_target(&session->roster, node->member) != NO_NODE)
        nccl->next = check->outcomes[node->member].next;
    if (report.ephemeral_ports[0])
        TEXT_COPY(check->ephemeral_ports, report.ephemeral_ports);
    check->reported[node->member] = true;
    if (++check->report_count == count)
        judge_probes(session);
}

static void on_tick(struct session *session)
{
    struct check *check = session->state;
    const struct settings *settings = &session->config.settings;
    bool strict = settings->check == CHECK_STRICT && check->stage != STOPPING;
    uint32_t late = 0;

    if (stopwatch_read(&check->waited) <
        (strict ? settings->timeout * 1000LL + SECOND_MS : REPORT_MS))
        return;
    while (strict && check->reported[late])
        late++;
    if (strict)
        session_fail(session,
                     "%.64s did not finish the network check within timeout=%u; check there, or "
                     "use check=on",
                     session->roster.members[late].name, settings->timeout);
    else if (check->stage == STOPPING)
        session_next(session, &answer_phase);
    else
        stop_probes(session);
}

static bool is_possible(const struct session *session)
{
    const struct roster *roster = &session->roster;

    if (session->config.settings.check == CHECK_OFF || roster->count == 1)
        return false;
    for (uint32_t i = 0; i < roster->count; i++) {
        if (roster->members[i].offer)
            continue;
        if (settings_is_users(&session->config.settings, SETTING_CHECK))
            log_line(LOG_NOTICE,
                     "%.64s cannot listen for the network check, so the step runs "
                     "without it; check that node's limits",
                     roster->members[i].name);
        return false;
    }
    return true;
}

static void enter(struct session *session)
{
    struct check *check = session->state;
    size_t count = session->roster.count;

    if (is_possible(session)) {
        check->outcomes = calloc(count * NETWORKS_MAX, sizeof *check->outcomes);
        check->nccl = calloc(count, sizeof *check->nccl);
        check->reported = calloc(count, sizeof *check->reported);
    }
    if (!check->outcomes || !check->nccl || !check->reported) {
        stop_probes(session);
        return;
    }
    check->networks[0] = network_default(&session->roster);
    start_probes(session, FIRST, 1);
}

static void leave(struct session *session)
{
    struct check *check = session->state;

    free(check->outcomes);
    free(check->nccl);
    free(check->reported);
}

const struct phase check_phase = {.is_startup = true,
                                  .state_size = sizeof(struct check),
                                  .enter = enter,
                                  .frame = on_frame,
                                  .tick = on_tick,
                                  .leave = leave};
