#include "health/health.h"

void health_merge(struct health *into, const struct health *other)
{
    for (int source = 0; source < HEALTH_SOURCES; source++) {
        const struct health_answer *answer = &other->answers[source];
        if (answer->state < HEALTH_STATES && answer->state > into->answers[source].state)
            into->answers[source] = *answer;
    }
}

enum health_source health_find_fault(const struct health *health)
{
    enum health_source source = HEALTH_GPU;

    while (source < HEALTH_SOURCES && health->answers[source].state != HEALTH_BAD)
        source++;
    return source;
}

bool health_is_hardware(enum health_source source)
{
    return source == HEALTH_GPU || source == HEALTH_PORT;
}

const char *health_source_name(enum health_source source)
{
    static const char *const names[HEALTH_SOURCES] = {"gpu", "infiniband", "site-check",
                                                      "node-check"};

    return names[source];
}

const char *health_state_name(enum health_state state)
{
    static const char *const names[HEALTH_STATES] = {"unknown", "good", "note", "bad"};

    return names[state];
}
