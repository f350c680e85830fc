#include "run/checkpoints.h"

#include <string.h>

#include "util/text.h"

/*
 * A save that was last written this long before its attempt's trouble began may have been cut by
 * it.
 */
#define DEATH_MS 30000
#define STILL_MS 10000
/* Two whole checkpoints of one model differ in size by less than this, in percent. */
#define USUAL_DIFFERENCE 2U
#define FAR_FEWER_BYTES 10U
/* The looks take at most one part in this many of the time. */
#define LOOK_SHARE 10
#define SHORTEST_PAUSE_MS 1000

static bool has_fewer_bytes(uint64_t bytes, uint64_t other, unsigned percent)
{
    return bytes < other - other / 100 * percent - other % 100 * percent / 100;
}

static bool was_passed_over(const struct checkpoint *checkpoint, const struct run *run)
{
    return checkpoint->written_at > run->given_at && checkpoint->written_at <= run->passed_until;
}

static const struct checkpoint *find_next(const struct checkpoints *all,
                                          const struct checkpoint *from, const struct run *run)
{
    for (const struct checkpoint *at = from; at < all->items + all->count; at++)
        if (!was_passed_over(at, run))
            return at;
    return NULL;
}

/* A smaller one that was written at any other time may be what the program has meant to write. */
static bool is_cut(const struct checkpoint *checkpoint, const struct checkpoint *before,
                   const struct run *run)
{
    bool is_smaller = checkpoint->files < before->files ||
                      has_fewer_bytes(checkpoint->bytes, before->bytes, FAR_FEWER_BYTES);
    bool was_in_trouble = run->died_at && checkpoint->written_at >= run->died_at - DEATH_MS;

    return !checkpoint->bytes ||
           (is_smaller && was_in_trouble && checkpoint->written_at > run->given_at);
}

const struct checkpoint *checkpoints_choose(const struct checkpoints *all, const struct run *run)
{
    const struct checkpoint *chosen = find_next(all, all->items, run);

    if (!chosen)
        return all->count ? all->items : NULL;
    for (const struct checkpoint *before;
         (before = find_next(all, chosen + 1, run)) && is_cut(chosen, before, run);)
        chosen = before;
    return chosen;
}

const struct checkpoint *checkpoints_find_older(const struct checkpoints *all,
                                                const struct run *run)
{
    for (const struct checkpoint *at = all->items; at < all->items + all->count; at++)
        if (at->written_at < run->given_at)
            return at;
    return NULL;
}

void checkpoints_give(struct run *run, const struct checkpoints *all,
                      const struct checkpoint *given)
{
    if (given && given->written_at > run->passed_until)
        run->has_fallen_back = 0;
    run->given_at = given ? given->written_at : 0;
    run->passed_until = all->count ? all->items->written_at : 0;
}

static struct save make_save(const struct checkpoint *checkpoint, int64_t now)
{
    return (struct save){checkpoint->written_at, checkpoint->bytes, checkpoint->files,
                         text_hash(checkpoint->path, strlen(checkpoint->path)), now};
}

void saves_take_look(struct saves *saves, const struct checkpoints *all, int64_t began, int64_t now)
{
    int64_t pause = (now - began) * LOOK_SHARE;
    struct save *latest = &saves->latest;

    saves->looked_at = now;
    saves->next_look = now + (pause > SHORTEST_PAUSE_MS ? pause : SHORTEST_PAUSE_MS);
    if (!all->count)
        return;
    const struct save seen = make_save(all->items, now);
    if (seen.written_at == latest->written_at && seen.bytes == latest->bytes &&
        seen.files == latest->files)
        return;
    /* The same path is another save if it has shrunk, or was left alone for a while. */
    bool is_another = seen.name != latest->name || seen.bytes < latest->bytes ||
                      seen.written_at - latest->written_at >= STILL_MS;
    if (is_another && !has_fewer_bytes(latest->bytes, saves->before.bytes / 2, 0))
        saves->before = *latest;
    if (all->count > 1 && all->items[1].written_at > saves->before.written_at)
        saves->before = make_save(&all->items[1], now);
    *latest = seen;
}

int64_t saves_find_last(const struct saves *saves, bool may_be_cut)
{
    bool is_smaller = saves->latest.files < saves->before.files ||
                      has_fewer_bytes(saves->latest.bytes, saves->before.bytes, FAR_FEWER_BYTES);

    return may_be_cut && is_smaller ? saves->before.written_at : saves->latest.written_at;
}

int64_t saves_find_interval(const struct saves *saves, int64_t start)
{
    if (saves->before.written_at < start)
        return 0;
    return saves->latest.written_at - saves->before.written_at;
}

bool saves_look_finished(const struct saves *saves, int64_t start)
{
    const struct save *latest = &saves->latest;
    int64_t interval = saves_find_interval(saves, start);
    /* A program that saves all the time is never still for that long. */
    int64_t still = interval && interval / 2 < STILL_MS ? interval / 2 : STILL_MS;

    return latest->bytes && latest->files >= saves->before.files &&
           !has_fewer_bytes(latest->bytes, saves->before.bytes, USUAL_DIFFERENCE) &&
           saves->looked_at - latest->unchanged_since >= still;
}
