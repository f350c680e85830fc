#include "run/saving.h"

#include <signal.h>

#include "run/endings.h"

/* We wait this long for the nodes' answers, and believe them for as long. */
#define RANKS_SECONDS 3
#define LONGEST_LOOK_PAUSE 60
/* The looks come this many times in what is left of the job's time, at the least. */
#define LOOKS_IN_TIME_LEFT 40
/* A save may come this share of the time between saves earlier or later than we expect. */
#define INTERVAL_SHARE 10

static bool act(struct decision *d, enum next next)
{
    d->next = next;
    return true;
}

static void wake_by(struct decision *d, int64_t date)
{
    if (date < d->until)
        d->until = date;
}

static bool ask_to_save(struct decision *d, const struct situation *s, enum asker asker,
                        uint32_t signal, int64_t seconds)
{
    d->request = (struct save_request){asker, signal, s->now, seconds ? s->now + seconds : 0};
    return act(d, NEXT_ASK_TO_SAVE);
}

/* Returns whether it has had to decide, since the ranks' answer is not there yet. */
static bool ask_ranks(struct decision *d, const struct situation *s)
{
    const struct ranks *ranks = &s->step.ranks;
    int64_t age = s->now - ranks->asked_at;

    if (ranks->awaited && age <= RANKS_SECONDS) {
        wake_by(d, s->now + 1);
        return act(d, NEXT_WAIT);
    }
    return age > (ranks->awaited ? 2 * RANKS_SECONDS : 1) && act(d, NEXT_ASK_RANKS);
}

bool saving_is_under_way(const struct situation *s)
{
    return s->step.request.asker || s->now < s->step.took_signal_at + SAVE_SECONDS;
}

static enum asker find_asker(const struct situation *s)
{
    if (s->order_is_new)
        return ASKED_BY_USER;
    if (s->peers.want_requeue && s->wish == WISH_NONE && !saving_is_under_way(s) &&
        s->job.state == JOB_RUNS)
        return ASKED_BY_PEER;
    return ASKED_BY_NOBODY;
}

static bool choose_way(struct decision *d, const struct situation *s, enum asker asker)
{
    const struct ranks *ranks = &s->step.ranks;
    const struct save_request *earlier = &s->step.request;

    /* A start-up has nothing to save, so its time is up at once. */
    if (!s->step.has_programs)
        return ask_to_save(d, s, asker, SIGTERM, -1);
    if (asker == ASKED_BY_USER && s->order_skips_save)
        return ask_to_save(d, s, asker, SIGTERM, s->request->kill_wait + 1);
    /* A second signal could break the save that the first has begun. */
    if (earlier->asker && earlier->signal) {
        d->request = *earlier;
        d->request.asker = asker;
        return act(d, NEXT_ASK_TO_SAVE);
    }
    if (ask_ranks(d, s))
        return true;
    if (ranks->take_usr1 || ranks->take_term)
        return ask_to_save(d, s, asker, ranks->take_usr1 ? SIGUSR1 : SIGTERM, SAVE_SECONDS);
    if (s->request->settings.checkpoint[0])
        return ask_to_save(d, s, asker, 0, 0);
    if (asker == ASKED_BY_USER)
        return act(d, NEXT_REFUSE_ORDER);
    return ask_to_save(d, s, asker, SIGTERM, s->request->kill_wait + 1);
}

bool saving_has_continuation(const struct situation *s)
{
    return s->requeues.for_time < s->request->settings.continues && s->job.may_requeue &&
           s->took_requeue != REPLY_NO;
}

static bool has_saved_since_launch(const struct checkpoint *checkpoint, const struct situation *s)
{
    return checkpoint && checkpoint->written_at >= s->first_launch_at * 1000;
}

/* A later stage of the script may have had too little time to save. */
bool saving_has_had_most_time(const struct situation *s)
{
    return s->first_launch_at && 2 * (s->now - s->first_launch_at) > s->now - s->job.start;
}

/*
 * A program with a handler may still save at the requeue's SIGTERM. For such a program we requeue,
 * and the next allocation checks for a new checkpoint before it starts.
 */
bool saving_has_left_nothing(const struct run *run, const struct situation *s)
{
    const struct ranks *ranks = &s->step.ranks;
    bool cannot_save_now = ranks->has_answer && !ranks->take_term && !s->step.took_signal_at;
    bool has_just_looked = s->now - s->saves.looked_at / 1000 <= RANKS_SECONDS;
    bool is_known =
        s->is_running ? cannot_save_now && has_just_looked : s->answers.knows_checkpoints;

    return is_known && saving_has_had_most_time(s) &&
           !has_saved_since_launch(checkpoints_choose(&s->checkpoints, run), s);
}

/*
 * Whether the save that comes `count` saves after the latest would come after the last safe moment.
 */
static bool is_too_late(const struct situation *s, int count)
{
    int64_t interval = saves_find_interval(&s->saves, s->step.began_at * 1000);
    int64_t expected = s->saves.latest.written_at + count * interval + interval / INTERVAL_SHARE;

    return interval && s->job.end && saving_has_continuation(s) &&
           expected > (s->job.end - LIMIT_MARGIN_SECONDS) * 1000;
}

/* Once the next save is nearly due, our signal could cut it, and it may be the only one. */
static bool is_between_saves(const struct situation *s)
{
    int64_t interval = saves_find_interval(&s->saves, s->step.began_at * 1000);
    int64_t age = (s->now + 1) * 1000 - s->saves.latest.written_at;

    return s->now * 1000 - s->saves.looked_at < 1000 &&
           (!interval || age < interval - interval / INTERVAL_SHARE);
}

static bool awaits_save(const struct situation *s)
{
    return s->step.request.asker && !s->step.request.signal;
}

static bool leave_after_save(struct decision *d, const struct situation *s)
{
    const struct ranks *ranks = &s->step.ranks;
    const struct save_request *request = &s->step.request;
    bool is_awaited = awaits_save(s) && s->saves.latest.written_at >= request->at * 1000;
    bool is_last = !request->signal && is_too_late(s, 1) && !s->step.took_signal_at &&
                   s->job.state == JOB_RUNS;

    if ((!is_awaited && !is_last) || !saves_look_finished(&s->saves, s->step.began_at * 1000) ||
        !is_between_saves(s))
        return false;
    if (!is_awaited && (ranks->take_usr1 || ranks->take_usr2))
        return false;
    if (ask_ranks(d, s))
        return true;
    if (ranks->printed_at < s->saves.latest.written_at)
        return false;
    /* Somebody may have given the job more time. */
    if (!is_awaited && s->job_age > RANKS_SECONDS)
        return act(d, NEXT_ASK_JOB);
    return ask_to_save(d, s, request->asker ? request->asker : ASKED_FOR_LIMIT, SIGTERM,
                       ranks->take_term ? SAVE_SECONDS : s->request->kill_wait + 1);
}

/* In seconds. We look all the time only while a save is due after which we would leave. */
static int64_t find_look_pause(const struct situation *s)
{
    int64_t interval = saves_find_interval(&s->saves, s->step.began_at * 1000);
    int64_t age = s->now * 1000 - s->saves.latest.written_at;
    int64_t pause = s->job.end ? (s->job.end - s->now) / LOOKS_IN_TIME_LEFT : LONGEST_LOOK_PAUSE;
    bool has_handler = s->step.ranks.take_usr1 || s->step.ranks.take_usr2;
    bool is_due = is_too_late(s, 2) &&
                  age + LONGEST_LOOK_PAUSE * 1000LL > interval - interval / INTERVAL_SHARE;

    if (awaits_save(s) || (!has_handler && (is_too_late(s, 1) || is_due)))
        return 0;
    return pause < LONGEST_LOOK_PAUSE ? pause : LONGEST_LOOK_PAUSE;
}

static bool follow_checkpoints(struct decision *d, const struct situation *s)
{
    int64_t due = s->saves.looked_at / 1000 + find_look_pause(s);
    int64_t time = s->job.end - s->job.start;
    bool is_late = s->job.end && 2 * (s->now - s->job.start) >= time &&
                   4 * (s->now - s->first_launch_at) >= time;

    if (leave_after_save(d, s))
        return true;
    bool lacks_save =
        is_late && !has_saved_since_launch(s->checkpoints.count ? s->checkpoints.items : NULL, s);
    if (lacks_save && !s->has_told_of_no_checkpoint && s->now * 1000 - s->saves.looked_at < 1000)
        return act(d, NEXT_TELL_NO_CHECKPOINT);
    if (lacks_save && !s->step.ranks.asked_at)
        return act(d, NEXT_ASK_RANKS);
    if (due < s->saves.next_look / 1000)
        due = s->saves.next_look / 1000;
    if (s->now >= due)
        return act(d, NEXT_LOOK);
    wake_by(d, due);
    return false;
}

bool saving_follow(struct decision *d, const struct situation *s)
{
    const struct save_request *request = &s->step.request;
    enum asker asker = find_asker(s);

    if (endings_is_warned_by_sigterm(s) && s->step.has_programs)
        return ask_to_save(d, s, ASKED_FOR_LIMIT, SIGTERM, 0);
    if (asker != ASKED_BY_NOBODY)
        return choose_way(d, s, asker);
    if (s->step.is_aborted)
        return false;
    if (request->deadline && s->now >= request->deadline)
        return act(d, NEXT_INTERRUPT);
    if (request->deadline)
        wake_by(d, request->deadline);
    return s->request->settings.checkpoint[0] && s->step.has_programs && !request->signal &&
           job_has_nodes(&s->job) && follow_checkpoints(d, s);
}
