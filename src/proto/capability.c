#include "proto/capability.h"

#include "util/text.h"

/* Oldest first. */
static const struct {
    enum capability capability;
    enum release since;
} table[] = {
    {CAN_SETTINGS, RELEASE_1_1_0},
    {CAN_CHECK, RELEASE_1_1_0},
    {CAN_WATCH, RELEASE_1_1_0},
    {CAN_WATCH_FACTS, RELEASE_1_2_0},
};

enum release capability_since(enum capability capability)
{
    return capabilities_release(capability);
}

enum release capabilities_release(uint32_t capabilities)
{
    enum release release = RELEASE_1_0_0;

    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (capabilities & table[i].capability)
            release = table[i].since;
    return release;
}
