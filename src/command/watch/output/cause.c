/* What a cause says once it has been found. search.c finds it. */
#include "watch/output/cause.h"

#include <signal.h>
#include <string.h>

#include "util/text.h"

bool cause_is_victims(uint32_t meaning)
{
    return meaning == MEANS_LOST_PEER || meaning == MEANS_TIMED_OUT;
}

bool cause_owns_line(const struct output *output, const struct line *line)
{
    return !output->streams[line->stream].is_shared || line->rank == output->rank;
}

bool cause_tells_of_kill(const struct cause *cause)
{
    static const char *const reports[] = {"(SIGKILL)", "killed by signal: Killed", "signal SIGKILL",
                                          NULL};

    return text_has_any(cause->text, reports);
}

static bool explains(const struct cause *cause, enum ending_kind kind, uint32_t code)
{
    bool is_exception = cause->flags & CAUSE_EXCEPTION;
    bool is_fatal = cause->flags & CAUSE_FATAL;
    bool is_outlived = cause->flags & CAUSE_OUTLIVED;

    if (kind == ENDED_EXIT && code == 0)
        return is_exception && cause_is_victims(cause->meaning) && cause->age <= CLEAN_UP_MS;
    /* It still ran, until we or Slurm ended it. */
    if (kind == ENDED_TERMINATED || (kind == ENDED_SIGNAL && code == SIGTERM))
        return is_exception && !is_outlived;
    /* Any other signal is a cause by itself, unless it ended a program that was dying already. */
    if (kind == ENDED_SIGNAL && code != SIGABRT && code != SIGINT)
        return is_fatal && is_exception && !is_outlived && cause->age <= CLEAN_UP_MS;
    if (!is_exception)
        return cause->age <= (is_outlived ? LAST_WORDS_MS : CLEAN_UP_MS);
    return cause->age <= (is_fatal && !is_outlived ? TEARDOWN_MS : CLEAN_UP_MS);
}

void cause_fit_ending(struct cause *cause, enum ending_kind kind, uint32_t code)
{
    /* "Fatal Python error: Segmentation fault" and its like only repeat the signal. */
    bool repeats_signal = kind == ENDED_SIGNAL &&
                          text_starts_with(cause->text, "Fatal Python error") &&
                          strstr(cause->text, strsignal((int)code));

    struct cause kept = {.flags = cause->flags & CAUSE_LAUNCHER};

    /* That is how sys.exit("text") ends. */
    if (cause->meaning == MEANS_NOTHING && (kind != ENDED_EXIT || code != 1))
        cause->sequel[0] = '\0';
    if (cause->meaning == MEANS_NOTHING || (!repeats_signal && explains(cause, kind, code)))
        return;
    /* A core dump may take minutes, so the crash is dated by that line and not by the exit. */
    if (repeats_signal)
        kept.age = cause->age;
    /* A port that has stayed down is a fault however long ago it went. */
    if (cause->earlier_kind == FAULT_HARDWARE) {
        TEXT_COPY(kept.earlier, cause->earlier);
        kept.earlier_kind = FAULT_HARDWARE;
    }
    *cause = kept;
}

uint32_t cause_shape(const char *text)
{
    char shape[CAUSE_SIZE];
    size_t len = 0;

    /* A word with a digit in it is a number, an address, a host or a time. */
    while (*text && len < sizeof shape) {
        size_t word = strspn(text, TEXT_ALNUM "_");
        if (!word || strcspn(text, TEXT_DIGITS) >= word)
            for (size_t i = 0; i < word && len < sizeof shape; i++)
                shape[len++] = text[i];
        text += word ? word : 1;
    }
    if (len)
        return text_hash(shape, len) | 1U;
    return 0;
}
