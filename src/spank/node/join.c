/*
 * Every task enters its rank and GPUs in the shared memory. Local task 0 then leads the node
 * through the phases below, and the others wait for it to publish the result.
 *
 *   GATHER    until every task of the node has arrived
 *   CHECK_IN  describe the node, and on rank 0 reserve the ports
 *   EXCHANGE  with srun, such as the network check, until its answer; or else guess the world
 *   PUBLISH   wake the others
 */
#include "node/join.h"

#include <stdlib.h>
#include <string.h>

#include "common/order.h"
#include "host/local.h"
#include "node/check.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

#define TICK_MS 100
/*
 * srun knows most about a delay, and the leader more than the other tasks. So each waits a little
 * longer than the one before, which gets to report first.
 */
#define LEADER_SLACK_MS 2000
#define SIBLING_SLACK_MS 6000
#define SIBLING_PATIENCE_TICKS 10
#define EXCHANGE_SLACK_MS 30000

enum join_phase { GATHER, CHECK_IN, EXCHANGE, PUBLISH, JOINED };

struct join {
    enum join_phase phase;
    struct node *node;
    const struct facts *facts;
    struct layout layout;
    struct local_node local;
    struct buf order;        /* of the nodes, as srun has sent it */
    struct stopwatch waited; /* in this phase */
    int orphan_ticks;
    struct error err;
    bool user_knows; /* srun or another task has printed the error */
};

static int fail_known(struct join *join, const char *text)
{
    join->user_knows = true;
    return error_set(&join->err, "%s", text && *text ? text : "srun refused the step");
}

/* Fails on a lost or refusing srun, or on anything else that makes waiting pointless. */
static int keep_waiting(struct join *join, enum link_news news, const struct frame *frame)
{
    const struct node *node = join->node;
    bool leads = join->facts->local_rank == 0;
    uint32_t timeout = node->handoff.settings.timeout;
    enum shared_state state = shared_state(&node->shared);

    if (state == SHARED_READY)
        return 0;
    if (state == SHARED_TASK_DIED && node->mode == NODE_LOCAL)
        return error_set(&join->err, "a task ended during the start-up; see the other messages");
    /*
     * If a task of this node has failed and closed the link, that failure is the cause, and srun
     * is not lost.
     */
    if (state != SHARED_WAITING)
        return fail_known(join, "another task failed");
    if (news == LINK_FRAME && frame->type == FRAME_REFUSAL)
        return fail_known(join, frame_get_text(frame, FRAME_REFUSAL));
    if (news == LINK_LOST)
        return error_set(&join->err,
                         "lost srun at %s port %u during the start-up; run the step again",
                         node->link.srun_addr, node->link.port);
    if (!shared_owner_lives(&node->shared) &&
        join->orphan_ticks++ >= (leads ? 0 : SIBLING_PATIENCE_TICKS))
        return error_set(&join->err, "slurmstepd died during the start-up; see the slurmd log");
    int64_t slack = leads ? LEADER_SLACK_MS : SIBLING_SLACK_MS;
    /* The leader's wait starts anew with each exchange, which the other tasks cannot see. */
    if (!leads && join->phase != GATHER)
        slack += 3 * EXCHANGE_SLACK_MS;
    if (stopwatch_read(&join->waited) < timeout * 1000LL + slack)
        return 0;
    if (join->phase == GATHER)
        return error_set(&join->err,
                         "some tasks did not start within timeout=%u; look for a slow prolog or "
                         "container import, or raise timeout=",
                         timeout);
    return error_set(
        &join->err,
        "srun gave no answer within timeout=%u; see that srun is not stopped, or raise timeout=",
        timeout);
}

static int gather(struct join *join)
{
    struct node *node = join->node;
    struct frame frame;

    while (!shared_all_arrived(&node->shared)) {
        shared_await_tasks(&node->shared, TICK_MS);
        /* srun may give up while a task of this node is still on its way. */
        enum link_news news =
            node->mode == NODE_LINKED ? link_peek(&node->link, &frame) : LINK_QUIET;
        if (!shared_all_arrived(&node->shared) && keep_waiting(join, news, &frame) < 0)
            return -1;
    }
    return 0;
}

/* srun gave no ticket. With --async it exits before the step starts, and so never listens. */
static int accept_guess(struct join *join)
{
    const struct settings *settings = &join->node->handoff.settings;

    if (settings->check == CHECK_STRICT && settings_is_users(settings, SETTING_CHECK))
        return error_set(&join->err, "check=strict needs srun, which does not wait for this step; "
                                     "drop one of check=strict and --async");
    if (join->facts->rank == 0)
        log_line(
            LOG_NOTICE,
            "srun does not wait for this step, as with --async, so the master and the port "
            "are guessed, with no network check and no watch; add rendezvous=off to hide this");
    return 0;
}

static int check_in(struct join *join)
{
    struct node *node = join->node;
    const struct settings *settings = &node->handoff.settings;
    bool only_node = join->facts->local_world_size == join->facts->world_size;
    bool guessed = node->mode == NODE_LOCAL && !only_node;

    if (guessed && node->link_failure.text[0])
        return error_set(&join->err, "%s", node->link_failure.text);
    if (guessed && !settings->rendezvous_off && accept_guess(join) < 0)
        return -1;
    if (node->link_failure.text[0])
        log_line(LOG_NOTICE, "%.64s: the step is not watched: %s", node->name,
                 node->link_failure.text);
    if (local_check_in(&join->local, &node->host, &join->layout, settings, join->facts,
                       guessed ? PORT_IS_GUESSED : PORT_IS_SENT, &join->err) < 0)
        return -1;
    if (join->local.ports.count)
        return ports_hand_over(&join->local.ports, node->port_holder[HOLDER_TAKES], &join->err);
    return 0;
}

/* `order` may be NULL. */
static int share_names(struct join *join, const uint32_t *order)
{
    const struct hostlist *nodes = &join->local.nodes;
    struct buf names = {0};

    if (join->local.checkin.wants_order)
        hosts_join(&names, nodes, order, nodes->count);
    TEXT_COPY(join->node->shared.data->nodelist, buf_text(&names));
    int rc = buf_check(&names, &join->err);
    buf_free(&names);
    return rc;
}

static int take_answer(struct join *join)
{
    struct shared_data *data = join->node->shared.data;
    const struct answer *answer = &data->answer;
    uint32_t count = join->local.nodes.count;
    int rc;

    data->world = answer->world;
    host_fill_world(&join->node->host, join->facts, answer->node_addr, answer->srun_addr,
                    &data->world);
    if (!join->local.checkin.wants_order)
        return 0;
    uint32_t *order = calloc(count, sizeof *order);
    if (order && order_decode(order, count, buf_text(&join->order), join->order.len))
        rc = share_names(join, order);
    else
        rc = error_set(
            &join->err,
            "SLURM_STEP_NODELIST names %u nodes and %u checked in; leave it as Slurm sets it",
            count, answer->world.num_nodes);
    free(order);
    return rc;
}

static enum link_news next_frame(struct join *join, struct frame *frame)
{
    struct link *link = &join->node->link;
    enum link_news news = link_receive(link, frame, 0);

    if (news != LINK_QUIET)
        return news;
    if (check_work(join->node, TICK_MS))
        return LINK_QUIET;
    return link_receive(link, frame, clock_now() + TICK_MS);
}

static void on_frame(struct join *join, const struct frame *frame)
{
    struct node *node = join->node;

    if (frame->type == FRAME_ASK_LIST) {
        link_send_text(&node->link, FRAME_LIST, join->layout.list);
        return;
    }
    if (frame->type == FRAME_ORDER)
        buf_add(&join->order, frame->body, frame->len);
    check_take_frame(node, frame);
    /*
     * A frame from srun means that every node has checked in, so the wait for timeout= starts
     * anew.
     */
    join->waited = stopwatch_start();
    join->waited.elapsed = -EXCHANGE_SLACK_MS;
}

static int ask_srun(struct join *join)
{
    struct node *node = join->node;
    struct buf frames = {0};
    struct frame frame;

    join->local.checkin.gpus = node->gpus.count;
    message_put(&frames, &checkin_message, &join->local.checkin);
    link_send(&node->link, &frames);
    for (;;) {
        enum link_news news = next_frame(join, &frame);
        if (news == LINK_FRAME && frame.type == FRAME_ANSWER) {
            if (message_get(&node->shared.data->answer, &answer_message, &frame))
                return take_answer(join);
            news = LINK_LOST;
        }
        if (news == LINK_FRAME)
            on_frame(join, &frame);
        if (keep_waiting(join, news, &frame) < 0)
            return -1;
    }
}

static int exchange(struct join *join)
{
    struct node *node = join->node;

    if (node->mode == NODE_LOCAL) {
        if (local_world(&node->shared.data->world, &join->local, &node->host,
                        &node->handoff.settings, join->facts, &join->err) < 0)
            return -1;
        return share_names(join, NULL);
    }
    check_open(node, &join->local.checkin);
    int rc = ask_srun(join);
    check_close();
    return rc;
}

static int publish(struct join *join)
{
    struct node *node = join->node;

    if (!node->shared.data->answer.watch)
        link_close(&node->link);
    if (!shared_finish(&node->shared, SHARED_READY))
        return keep_waiting(join, LINK_QUIET, NULL);
    node_record(node, &node->shared.data->world);
    return 0;
}

static int follow(struct join *join)
{
    struct shared *shared = &join->node->shared;

    while (shared_state(shared) != SHARED_READY) {
        shared_await_state(shared, TICK_MS);
        if (keep_waiting(join, LINK_QUIET, NULL) < 0)
            return -1;
    }
    return 0;
}

int node_join(struct node *node, struct facts *facts, const struct layout *layout)
{
    static int (*const phases[JOINED][2])(struct join *) = {
        /* The first function is for the node's other tasks, and the second for its leader. */
        [GATHER] = {gather, gather},
        [CHECK_IN] = {NULL, check_in},
        [EXCHANGE] = {follow, exchange},
        [PUBLISH] = {NULL, publish},
    };
    struct shared *shared = &node->shared;
    struct join join = {.node = node, .facts = facts, .layout = *layout};
    uint64_t bound = gpu_binding(facts->env, facts->local_rank, node->gpus.count);
    int rc = 0;

    join.layout.ranks = shared->ranks;
    join.layout.choices = shared->choices;
    join.layout.gpus = &node->gpus;
    join.layout.launched = &node->launched;
    shared_arrive(shared, facts->local_rank, facts->rank,
                  gpu_choice_of(&facts->gpus, &node->gpus, bound));
    for (; rc == 0 && join.phase < JOINED; join.phase++) {
        int (*run)(struct join *) = phases[join.phase][facts->local_rank == 0];
        join.waited = stopwatch_start();
        if (run)
            rc = run(&join);
        else
            rc = 0;
    }
    local_free(&join.local);
    buf_free(&join.order);
    if (rc < 0)
        return node_fail(node, facts->local_rank, &join.err, join.user_knows);
    facts->world = shared->data->world;
    if (shared->data->nodelist[0])
        facts->nodelist = shared->data->nodelist;
    else
        facts->nodelist = NULL;
    facts->gpu_position = shared->choices[facts->local_rank].position;
    return 0;
}
