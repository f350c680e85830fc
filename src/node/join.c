#include "node/join.h"

#include <stdlib.h>
#include <string.h>

#include "net/io.h"
#include "proto/order.h"
#include "step/guess.h"
#include "step/local.h"
#include "util/log.h"
#include "util/text.h"

#define TICK_MS 100
#define SPEAKER_MS 5000
/* srun knows most about a delay, then the leader: each gets its chance to speak first. */
#define LEADER_SLACK_MS 2000
#define SIBLING_SLACK_MS 6000
#define SIBLING_PATIENCE_TICKS 10

/* One task's wait. Local task 0 leads: it speaks for the node and publishes the answer. */
struct visit {
    struct node *node;
    struct facts *facts;
    const char *list;
    int64_t deadline;
    int orphan_ticks;
    struct error err; /* left empty where the user has already been told */
};

static void tell(struct node *node, const struct facts *facts, const struct error *err)
{
    struct error line;

    error_format(&line, "%.64s: %s", *facts->node_name ? facts->node_name : node->host.name,
                 err->text);
    if (!client_report(&node->client, line.text))
        say_last(line.text);
}

int node_fail(struct node *node, const struct facts *facts, const struct error *err)
{
    struct board *board = &node->board;
    bool speaks = board->shared ? board_take_floor(board) : facts->local_rank == 0;

    if (speaks && err->text[0])
        tell(node, facts, err);
    if (speaks && board->shared)
        board_settle(board, BOARD_FAILED);
    /* The first exit may get the speaker killed. */
    if (!speaks && board->shared)
        board_await_state(board, SPEAKER_MS);
    client_close(&node->client);
    return -1;
}

void node_lose_task(struct node *node)
{
    if (node->board.shared && board_settle(&node->board, BOARD_TASK_DIED))
        client_close(&node->client);
}

/* Fails on `news` from srun, or on anything else that makes waiting pointless. */
static int check(struct visit *visit, enum client_news news, int64_t slack)
{
    const struct node *node = visit->node;
    const struct board *board = &node->board;
    enum board_state state = board_state(board);

    if (state == BOARD_READY)
        return 0;
    if (state == BOARD_TASK_DIED && node->client.fd < 0)
        return error_set(&visit->err, "a task ended during the start-up; see the other messages");
    /* A link that was cut on this node is not a lost srun. */
    if (state != BOARD_WAITING)
        visit->err.text[0] = '\0';
    if (state != BOARD_WAITING || news != CLIENT_WAITING)
        return -1;
    if (!board_owner_lives(board) &&
        visit->orphan_ticks++ >= (visit->facts->local_rank ? SIBLING_PATIENCE_TICKS : 0))
        return error_set(&visit->err, "slurmstepd died during the start-up; see the slurmd log");
    if (io_now() < visit->deadline + slack)
        return 0;
    return error_set(&visit->err, "%s within timeout=%u; %s, or raise timeout=",
                     board_is_full(board) ? "srun gave no answer" : "some tasks did not start",
                     node->settings.timeout,
                     board_is_full(board) ? "see that srun is not stopped" : "check the node");
}

/* srun may give up while a task of this node is still on its way. */
static enum client_news early_news(struct visit *visit)
{
    const struct node *node = visit->node;
    struct error err = {""};

    if (node->client.fd < 0 || board_is_full(&node->board))
        return CLIENT_WAITING;
    enum client_news news = client_peek(&node->client, &err);
    /* If the board filled meanwhile, that may have been the leader's answer. */
    if (board_is_full(&node->board))
        return CLIENT_WAITING;
    visit->err = err;
    return news;
}

static int follow(struct visit *visit)
{
    struct board *board = &visit->node->board;

    while (board_state(board) != BOARD_READY) {
        board_await_state(board, TICK_MS);
        if (check(visit, early_news(visit), SIBLING_SLACK_MS) < 0)
            return -1;
    }
    return 0;
}

static int gather_seats(struct visit *visit)
{
    struct board *board = &visit->node->board;

    while (!board_is_full(board)) {
        board_await_seats(board, TICK_MS);
        if (check(visit, early_news(visit), LEADER_SLACK_MS) < 0)
            return -1;
    }
    return 0;
}

static int offer_ports(struct visit *visit, struct checkin *checkin)
{
    struct node *node = visit->node;
    const struct facts *facts = visit->facts;

    if (checkin->first_rank != 0)
        return 0;
    /*
     * In a heterogeneous step slurmstepd may have claimed another block than the step guesses.
     * The guessed one is then only checked: a task's claim ends at its exec.
     */
    if (node->client.fd < 0 && checkin->tasks < checkin->world_size &&
        node->ports.first != guess_port(&node->settings, facts->job_id, facts->step_id)) {
        node->ports = (struct ports){0};
        node->port_failure.text[0] = '\0';
        alone_claim(&node->ports, &node->settings, false, facts->job_id, facts->step_id,
                    &node->port_failure);
    }
    checkin->port = node->ports.first;
    checkin->port_count = node->ports.count;
    return node->ports.count ? 0 : error_set(&visit->err, "%s", node->port_failure.text);
}

static int publish_names(struct visit *visit, const struct hostlist *nodes, const uint32_t *order)
{
    struct buf names = {0};

    hosts_join(&names, nodes, order, nodes->count);
    TEXT_COPY(visit->node->board.shared->nodelist, buf_text(&names));
    int rc = buf_check(&names, &visit->err);
    buf_free(&names);
    return rc;
}

static int publish_order(struct visit *visit, const struct hostlist *nodes,
                         const struct answer *answer)
{
    uint32_t *order = calloc(nodes->count, sizeof *order);
    int rc;

    if (order && order_decode(order, nodes->count, answer->order, answer->order_len))
        rc = publish_names(visit, nodes, order);
    else
        rc = error_set(&visit->err,
                       "SLURM_STEP_NODELIST names %u nodes and %u checked in; leave it as Slurm "
                       "sets it",
                       nodes->count, answer->world.num_nodes);
    free(order);
    return rc;
}

static int ask_srun(struct visit *visit, const struct checkin *checkin,
                    const struct hostlist *nodes)
{
    struct node *node = visit->node;
    struct answer answer;
    enum client_news news;

    client_check_in(&node->client, checkin);
    while ((news = client_wait(&node->client, visit->list, io_now() + TICK_MS, &answer,
                               &visit->err)) != CLIENT_ANSWERED)
        if (check(visit, news, LEADER_SLACK_MS) < 0)
            return -1;
    visit->facts->world = answer.world;
    host_help_gloo(&node->host, &node->settings, answer.srun_addr, &visit->facts->world);
    int rc = checkin->wants_order ? publish_order(visit, nodes, &answer) : 0;
    client_close(&node->client);
    return rc;
}

static int settle(struct visit *visit, struct checkin *checkin, const struct hostlist *nodes)
{
    struct node *node = visit->node;

    if (node->client.fd < 0 && checkin->tasks < checkin->world_size &&
        !node->settings.rendezvous_off)
        return error_set(&visit->err,
                         "srun's half of the plugin did not run; install it where srun runs and "
                         "avoid --async, or use rendezvous=off");
    if (host_offer(&node->host, &node->settings, checkin, &visit->err) < 0 ||
        offer_ports(visit, checkin) < 0)
        return -1;
    if (node->client.fd >= 0)
        return ask_srun(visit, checkin, nodes);
    if (alone_settle(visit->facts, checkin, nodes, &node->host, &node->settings, say, &visit->err) <
        0)
        return -1;
    return checkin->wants_order ? publish_names(visit, nodes, NULL) : 0;
}

static int lead(struct visit *visit, const struct rules *rules)
{
    struct node *node = visit->node;
    struct hostlist nodes = {0};
    struct checkin checkin;
    int rc = gather_seats(visit);

    if (rc == 0)
        rc = checkin_fill(&checkin, &nodes, visit->list, visit->facts, node->board.shared->seats,
                          &node->gpus, rules, &visit->err);
    if (rc == 0)
        rc = settle(visit, &checkin, &nodes);
    hosts_free(&nodes);
    if (rc < 0)
        return -1;
    node->board.shared->world = visit->facts->world;
    return board_settle(&node->board, BOARD_READY) ? 0 : check(visit, CLIENT_WAITING, 0);
}

int node_join(struct node *node, struct facts *facts, const struct rules *rules, const char *list)
{
    struct visit visit = {.node = node,
                          .facts = facts,
                          .list = list,
                          .deadline = io_now() + node->settings.timeout * 1000LL};
    const struct board_memory *shared = node->board.shared;

    board_take_seat(&node->board, facts->local_rank, seat_of(facts));
    if ((facts->local_rank == 0 ? lead(&visit, rules) : follow(&visit)) < 0)
        return node_fail(node, facts, &visit.err);
    facts->world = shared->world;
    facts->nodelist = shared->nodelist[0] ? shared->nodelist : NULL;
    if (facts->gpus.count) {
        const struct gpu_share share = {facts->local_world_size, node->gpus.count,
                                        seat_turn(shared->seats, facts->local_rank)};
        facts->device_index = gpus_pick(&facts->gpus, &share);
    }
    return 0;
}
