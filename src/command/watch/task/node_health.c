#include "watch/task/node_health.h"

#include "util/text.h"

/*
 * In a container we can reach the host's files, but have neither its mounts, its PATH nor the
 * user's real id.
 */
static bool leaves_checks_to_srun(const struct node_brief *brief)
{
    const struct settings *settings = &brief->handoff.settings;

    return brief->is_in_image && (settings->site_node_check[0] || settings->node_check[0]);
}

void node_health_start(struct node_health *health, int64_t now)
{
    const struct settings *settings = &health->node->brief.handoff.settings;
    bool checks = !leaves_checks_to_srun(&health->node->brief);
    const struct reading_plan plan = {.gpus = &health->node->brief.step_gpus,
                                      .bound_gpus = health->node->brief.own_gpus.count,
                                      .ports = health->ports,
                                      .site_check = checks ? settings->site_node_check : "",
                                      .user_check = checks ? settings->node_check : "",
                                      .env = health->env};

    board_head(health->node)->wants_health = true;
    health->reading.health.lacks_checks = !checks;
    reading_start(&health->reading, &plan, now);
}

/* A fault counts only if most nodes do not have it too, and only srun can know that. */
static void send_health(struct node_health *health, struct outbox *outbox,
                        const struct health *read, int64_t now)
{
    outbox_add(outbox, &health_message, read);
    if (health_find_fault(read) != HEALTH_SOURCES || read->lacks_checks)
        health->ruling_due = now + HEALTH_COMMAND_MS + HEALTH_MARGIN_MS;
}

bool node_health_work(struct node_health *health, struct outbox *outbox, int64_t now)
{
    if (!health->reading.has_started)
        return false;
    for (uint32_t i = 0; i < health->node->shared.tasks; i++) {
        struct slot *slot = board_slot(health->node, i);
        if (slot->has_health && slot->health.is_partial) {
            send_health(health, outbox, &slot->health, now);
            slot->health.is_partial = 0;
        }
    }
    if (reading_work(&health->reading, now))
        return true;
    if (!health->is_sent)
        send_health(health, outbox, &health->reading.health, now);
    health->is_sent = true;
    return now < health->ruling_due && !outbox->is_closed;
}

void node_health_take_ruling(struct node_health *health, const char *fault)
{
    health->ruling_due = 0;
    if (*fault)
        TEXT_COPY(health->node->shared.data->fault, fault);
}
