#include "watch/output/episode.h"

#include <string.h>

#include "watch/output/cause.h"

static uint64_t bit_of(const struct error_line *error)
{
    return UINT64_C(1) << error->rank % 64;
}

/* The root of a chain says who is to blame, unless we know only what it has led to. */
static bool is_better_in_chain(const struct error_line *root, const struct error_line *next)
{
    if (next->meaning == MEANS_INTERRUPTED)
        return true;
    if (root->is_known || !next->is_known)
        return false;
    return !cause_is_victims(next->meaning) || root->meaning == MEANS_LIKE_VICTIM;
}

/* The workers of a launcher share its output. The first with an error of its own is the cause. */
static bool is_better_worker(const struct episode *episode, const struct error_line *next)
{
    const struct error_line *best = &episode->best;

    if (cause_is_victims(next->meaning))
        return false;
    /* A kernel that times out has no label, and its trap comes back as an error of the GPU. */
    if (best->meaning == MEANS_TIMED_OUT && best->rank == NO_RANK && next->is_known &&
        next->kind == FAULT_UNKNOWN)
        return false;
    if (cause_is_victims(best->meaning))
        return next->rank == NO_RANK || !(episode->victims & bit_of(next));
    return !best->is_known && !best->is_fatal && next->is_fatal;
}

/*
 * Once an exception has ended the program, a watchdog, a destructor or a child may trip over the
 * teardown. That says nothing new, unless the exception had left open whether a GPU was at fault.
 */
static bool comes_from_teardown(const struct error_line *best, const struct error_line *next)
{
    if (!best->is_raised || !best->is_fatal || cause_is_victims(next->meaning) ||
        next->time - best->time > CLEAN_UP_MS)
        return false;
    /* PyTorch labels every line of the main thread's exception, so this one is somebody else's. */
    if (next->is_raised)
        return best->rank != NO_RANK && next->rank == NO_RANK;
    if (next->kind != FAULT_UNKNOWN && next->kind != FAULT_PROGRAM)
        return false;
    return best->kind == FAULT_PROGRAM || best->meaning == MEANS_LIKE_VICTIM;
}

/*
 * A line that we know is no proof that the program died of it, but an uncaught exception is. Under
 * a launcher the line may be another worker's last, so it yields only if the training went on.
 */
static bool disproves_line(const struct episode *episode, const struct error_line *next)
{
    const struct error_line *best = &episode->best;

    if (best->is_raised || cause_is_victims(best->meaning) || !next->is_raised || !next->is_fatal ||
        next->kind != FAULT_PROGRAM)
        return false;
    return !episode->is_launcher ||
           (episode->is_outlived && best->is_known && best->rank == NO_RANK);
}

bool episode_prefers(const struct episode *episode, const struct error_line *next)
{
    const struct error_line *best = &episode->best;

    if (next->strength != best->strength)
        return next->strength > best->strength;
    if (disproves_line(episode, next))
        return true;
    if (best->kind == FAULT_HARDWARE || next->kind == FAULT_HARDWARE)
        return best->kind != FAULT_HARDWARE;
    if (next->meaning == MEANS_INTERRUPTED && !episode->is_launcher)
        return !best->is_fatal;
    if (next->is_chained && next->rank == best->rank)
        return is_better_in_chain(best, next);
    /* The traceback inside an exception's text is the worker's or the rank's that it passes on. */
    if (next->named_rank != NO_RANK || strstr(best->text, ": Caught "))
        return true;
    if (episode->is_launcher)
        return is_better_worker(episode, next);
    /* What follows a lost peer or a GPU's error is its consequence, such as a garbled size. */
    if (best->is_known && (cause_is_victims(best->meaning) || best->is_fatal))
        return false;
    if (comes_from_teardown(best, next))
        return false;
    /* Standard output is buffered, so what comes last there may be much older. */
    return next->stream == STREAM_ERR || best->stream == STREAM_OUT;
}

bool episode_is_over(const struct episode *episode, const struct error_line *next)
{
    int64_t gap = next->time - episode->last_error_time;

    if (!episode->best.strength || gap > TEARDOWN_MS)
        return true;
    if (!episode->is_outlived || next->is_chained)
        return false;
    if (gap > CLEAN_UP_MS)
        return true;
    /* Other workers print on until they are stopped. */
    if (episode->is_launcher)
        return false;
    /* The clean-up after a fatal error may log weaker errors of its own. */
    return !episode->best.is_fatal || next->strength >= episode->best.strength;
}

void episode_begin(struct episode *episode, const struct error_line *first)
{
    episode->best = *first;
    episode->is_outlived = false;
    episode->victims = 0;
}

void episode_replace_best(struct episode *episode, const struct error_line *next)
{
    struct error_line *best = &episode->best;
    /* What a wrapper's text passes on has ended the program, if the wrapper has. */
    bool is_inside_fatal = best->is_fatal && best->is_raised && !episode->is_outlived;

    *best = *next;
    best->is_fatal |= is_inside_fatal;
    episode->is_outlived = false;
}

void episode_note_error(struct episode *episode, const struct error_line *error)
{
    if (cause_is_victims(error->meaning))
        episode->victims |= bit_of(error);
    episode->last_error_time = error->time;
}
