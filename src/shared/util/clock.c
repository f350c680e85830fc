#include "util/clock.h"

#include <time.h>

int64_t clock_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t clock_date(void)
{
    return time(NULL);
}

int64_t clock_date_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct stopwatch stopwatch_start(void)
{
    return (struct stopwatch){.last = clock_now()};
}

int64_t stopwatch_read_at(struct stopwatch *watch, int64_t now)
{
    int64_t gap = now - watch->last;

    watch->last = now;
    watch->elapsed += gap < STOPWATCH_GAP_MS ? gap : STOPWATCH_GAP_MS;
    return watch->elapsed;
}

int64_t stopwatch_read(struct stopwatch *watch)
{
    return stopwatch_read_at(watch, clock_now());
}
