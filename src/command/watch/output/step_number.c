#include "watch/output/step_number.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz_"
/* What may stand between a name and its number. */
#define SEPARATORS " \t:=#[\"'"
/* A progress bar shows its first step up to this share of an attempt's steps later than another. */
#define JITTER_SHARE 50
/* A program that skips the batches that it has seen counts this many times faster, at the least. */
#define SKIPPING_FACTOR 3

static const char step_words[] = "step steps iter iteration global_step train_step update batch";
static const char training_words[] =
    "train training epoch epochs step steps iter iteration iterations rank";
static const char evaluation_words[] = "val valid validation validating eval evaluation evaluating "
                                       "test testing sanity predict predicting";

/* In lower case, and without the escapes that set colours. */
static void make_plain(char plain[STEP_LINE_SIZE], const char *line)
{
    size_t len = 0;

    for (const char *at = line; *at && len < STEP_LINE_SIZE - 1; at++) {
        if (*at != '\x1b')
            plain[len++] = text_lower_one(*at);
        else if (at[1] == '[' && at[2 + strspn(at + 2, TEXT_DIGITS ";?")])
            at += 2 + strspn(at + 2, TEXT_DIGITS ";?");
    }
    plain[len] = '\0';
}

/* Returns what follows a whole number such as "1,200", or NULL for "0.5", "45%" and "3k". */
static const char *read_count(uint32_t *count, const char *at)
{
    uint64_t value = 0;

    if (!isdigit((unsigned char)*at))
        return NULL;
    for (; isdigit((unsigned char)*at) || (*at == ',' && strspn(at + 1, TEXT_DIGITS) == 3); at++) {
        if (*at != ',')
            value = value * 10 + (uint64_t)(*at - '0');
        if (value >= INT32_MAX)
            return NULL;
    }
    if (isalpha((unsigned char)*at) || *at == '%' || (*at == '.' && isdigit((unsigned char)at[1])))
        return NULL;
    *count = (uint32_t)value;
    return at;
}

/* Reads "12", "12/100" or "12 of 100", and returns what follows; or NULL. */
static const char *read_fraction(uint32_t *count, uint32_t *total, const char *at)
{
    const char *end = read_count(count, at);
    const char *sign = end ? end + strspn(end, " ") : "";

    *total = 0;
    if (*sign != '/' && !text_starts_with(sign, "of "))
        return end;
    sign += *sign == '/' ? 1 : strlen("of");
    const char *end_of_total = read_count(total, sign + strspn(sign, " "));
    return end_of_total ? end_of_total : end;
}

/* The state of a reading from left to right. */
struct reading {
    struct step_number *number;
    char word[32];
    char word_before[32];
    uint32_t epochs;
    bool has_other_words; /* so far, which a training's bar would not have */
    bool has_training_word;
};

static bool finish(const struct reading *reading, const char *name, const char *word_before)
{
    uint32_t names =
        text_hash(name, strlen(name)) + 31 * text_hash(word_before, strlen(word_before));

    reading->number->series = (names ^ reading->number->total << 1) | 1U;
    return true;
}

/* `at` follows the word. Returns where the reading goes on, or NULL if that was the step. */
static const char *take_word(struct reading *reading, const char *at)
{
    struct step_number *number = reading->number;
    const char *value = at + strspn(at, SEPARATORS);
    bool is_training_word = text_is_one_of(reading->word, training_words);
    uint32_t epoch;

    if (text_is_one_of(reading->word, step_words) &&
        read_fraction(&number->step, &number->total, value))
        return NULL;
    reading->has_training_word |= is_training_word && strcmp(reading->word, "rank") != 0;
    reading->has_other_words |= !is_training_word;
    const char *end = number->epoch ? NULL : read_fraction(&epoch, &reading->epochs, value);
    /* timm writes "Train: 2 [ 24/25". */
    if (!end || (strcmp(reading->word, "epoch") != 0 &&
                 (strcmp(reading->word, "train") != 0 || !text_starts_with(end, " ["))))
        return at;
    number->epoch = epoch + 1;
    return end;
}

/* A number with no name is a step only as "12/100", in a bar or in brackets, or after an epoch. */
static bool take_fraction(struct reading *reading, const char *line, const char *at)
{
    struct step_number *number = reading->number;
    const char *before = at;

    while (before > line && before[-1] == ' ')
        before--;
    bool is_in_bar = before > line && before[-1] == '|' && memchr(line, '%', (size_t)(at - line));
    bool is_trainings_bar = is_in_bar && (reading->has_training_word || !reading->has_other_words);
    const char *end = read_fraction(&number->step, &number->total, at);
    return (is_trainings_bar || number->epoch) && end && number->total && *end != '/' &&
           number->step <= number->total;
}

bool step_number_read(struct step_number *number, const char *line)
{
    struct reading reading = {.number = number};
    char plain[STEP_LINE_SIZE];

    *number = (struct step_number){0};
    make_plain(plain, line);
    for (const char *at = plain; *at;) {
        size_t letters = strspn(at, LETTERS);
        size_t digits = strspn(at, TEXT_DIGITS ".");
        if (digits && take_fraction(&reading, plain, at))
            return finish(&reading, number->epoch ? "epoch's bar" : "bar", "");
        if (!letters) {
            at += digits ? digits : 1;
            continue;
        }
        TEXT_COPY(reading.word_before, reading.word);
        text_copy(reading.word, letters < sizeof reading.word ? letters + 1 : sizeof reading.word,
                  at);
        if (text_is_one_of(reading.word, evaluation_words))
            return false;
        at = take_word(&reading, at + letters);
        if (!at)
            return finish(&reading, reading.word, reading.word_before);
    }
    /* Some programs print one line for each epoch, and nothing else. */
    *number = (struct step_number){
        .step = number->epoch - 1, .total = reading.epochs, .epoch = number->epoch};
    if (!number->epoch || strstr(plain, "it/s") || strstr(plain, "s/it"))
        return false;
    number->epoch = 0;
    return finish(&reading, "epoch", "");
}

enum loss step_number_read_loss(const char *line)
{
    enum loss loss = LOSS_NONE;
    char plain[STEP_LINE_SIZE];

    make_plain(plain, line);
    for (const char *at = plain; (at = strstr(at, "loss"));) {
        char *end;
        at += strlen("loss");
        at += strspn(at, SEPARATORS);
        if (text_starts_with(at, "tensor("))
            at += strlen("tensor(");
        double value = strtod(at, &end);
        if (end == at || isalpha((unsigned char)*end))
            continue;
        if (isfinite(value))
            return LOSS_FINITE;
        loss = LOSS_NOT_FINITE;
    }
    return loss;
}

/* The two ends of a span, as counts from the beginning of the training. */
struct ends {
    int64_t first;
    int64_t last;
};

static struct ends find_ends(const struct step_span *span, uint32_t epoch_length)
{
    return (struct ends){(int64_t)span->first_epoch * epoch_length + span->first,
                         (int64_t)span->last_epoch * epoch_length + span->last};
}

static bool are_comparable(const struct step_span *span, const struct step_span *earlier)
{
    return span->series && span->series == earlier->series;
}

/* Only an attempt that has passed from one epoch to the next knows how the program counts. */
static uint32_t find_epoch_length(const struct step_span *span, const struct step_span *earlier)
{
    if (earlier->first_epoch != earlier->last_epoch)
        return earlier->epoch_length;
    if (span->epoch_length || span->first_epoch != span->last_epoch)
        return span->epoch_length;
    return span->last > earlier->last ? span->last : earlier->last;
}

int64_t step_span_length(const struct step_span *span)
{
    const struct ends ends = find_ends(span, span->epoch_length);

    return ends.last - ends.first;
}

int64_t step_span_repeated(const struct step_span *span, const struct step_span *earlier)
{
    const struct ends now = find_ends(span, find_epoch_length(span, earlier));
    const struct ends before = find_ends(earlier, find_epoch_length(span, earlier));
    int64_t last = now.last < before.last ? now.last : before.last;

    if (!are_comparable(span, earlier))
        return -1;
    return last < now.first ? 0 : last - now.first + 1;
}

static bool begins_later(const struct step_span *span, const struct step_span *earlier)
{
    const struct ends now = find_ends(span, find_epoch_length(span, earlier));
    const struct ends before = find_ends(earlier, find_epoch_length(span, earlier));

    return now.first - before.first > (before.last - before.first) / JITTER_SHARE;
}

bool step_span_starts_over(const struct step_span *span, const struct step_span *earlier)
{
    double pace = (double)step_span_length(span) / (span->seconds + 1.0);
    double earlier_pace = (double)step_span_length(earlier) / (earlier->seconds + 1.0);

    return are_comparable(span, earlier) && !begins_later(span, earlier) &&
           pace < SKIPPING_FACTOR * earlier_pace;
}

bool step_span_has_advanced(const struct step_span *span, const struct step_span *earlier)
{
    uint32_t length = find_epoch_length(span, earlier);

    return are_comparable(span, earlier) && begins_later(span, earlier) &&
           find_ends(span, length).last > find_ends(earlier, length).last;
}

bool step_span_is_complete(const struct step_span *span)
{
    return span->total && span->last >= span->total && !span->epoch_length;
}
