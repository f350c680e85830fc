/* The cases in tests/cases, and what a report must keep to in a very large step. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "record/record.h"
#include "step.h"
#include "unit.h"
#include "util/file.h"
#include "watch/verdict/details.h"
#include "watch/verdict/report.h"
#include "watch/verdict/words.h"

#define NOISY_ROUNDS 5

static struct buf texts; /* each case ends with a NUL */
static size_t starts[1024];
static int case_count;

static void read_cases(void)
{
    const char *files = getenv("CASES") ? getenv("CASES") : UNIT_DIR "/../cases/*.txt";
    struct error err;
    glob_t found = {0};

    glob(files, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        buf_puts(&texts, "\n");
        file_read(&texts, found.gl_pathv[i], KIB * KIB, &err);
    }
    globfree(&found);
    for (char *at = texts.data;
         at && (at = strstr(at, "\ncase ")) && case_count < (int)COUNT_OF(starts);) {
        *at++ = '\0';
        starts[case_count++] = (size_t)(at - texts.data);
    }
}

static void write_time(struct buf *out, double seconds)
{
    if (seconds < 0)
        buf_puts(out, "never");
    else
        buf_printf(out, "%d", (int)seconds);
}

/* Appends what the step gave for one key of "expect". */
static void write_result(struct buf *out, const struct played *played, const char *key)
{
    static const char *const stops[] = {"none", "signal", "kill"};
    const struct attempt *attempt = &played->attempt;
    const char *const results[][2] = {
        {"verdict", attempt->verdict},
        {"rule", attempt->rule},
        {"cause", attempt->cause},
        {"kind", kind_names[attempt->kind]},
        {"outcome", played->is_over ? outcome_names[attempt->outcome] : "runs on"},
        {"stop", stops[attempt->stop]},
        {"blamed", attempt->blamed},
        {"bad", attempt->bad},
        {"suspicion", attempt->suspects_node ? "yes" : "no"},
        {"outage", attempt->is_outage ? "yes" : "no"},
        {"warned", attempt->was_warned ? "yes" : "no"},
        {"says", buf_text(&played->said)},
        {"never-says", buf_text(&played->said)},
        {"record", buf_text(&played->details)},
    };

    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (strcmp(key, results[i][0]) == 0)
            buf_puts(out, results[i][1]);
    if (strcmp(key, "exit") == 0)
        buf_printf(out, "%d", attempt->exit_code);
    if (strcmp(key, "sigterm") == 0)
        write_time(out, played->terminated);
    if (strcmp(key, "sigkill") == 0)
        write_time(out, played->killed);
    if (strcmp(key, "abort") == 0)
        write_time(out, played->aborted);
    if (strcmp(key, "health-asked") == 0)
        write_time(out, played->asked_health);
    ck_assert_msg(out->data, "'%s' is nothing that a case can expect", key);
}

static bool meets(const char *key, const char *wanted, const char *got)
{
    size_t len = strlen(wanted);

    if (text_is_one_of(key, "says record"))
        return strstr(got, wanted);
    if (strcmp(key, "never-says") == 0)
        return !strstr(got, wanted);
    if (len > 3 && strcmp(wanted + len - 3, "...") == 0)
        return strncmp(got, wanted, len - 3) == 0;
    return strcmp(got, wanted) == 0;
}

static void check_case(const char *text, uint64_t seed)
{
    const struct played *played = step_play(text, seed);
    char *copy = strdup(text);
    int checked = 0;

    for (char *rest = copy; rest;) {
        char *line = strsep(&rest, "\n");
        struct buf got = {0};
        if (strcmp(strsep(&line, " "), "expect") != 0)
            continue;
        const char *key = strsep(&line, " ");
        write_result(&got, played, key);
        ck_assert_msg(meets(key, text_or_empty(line), got.data),
                      "%.*s (seed %u): %s is '%.1500s', not '%s'", (int)strcspn(text, "\n"), text,
                      (unsigned)seed, key, got.data, text_or_empty(line));
        buf_free(&got);
        checked++;
    }
    free(copy);
    ck_assert_msg(checked, "%.80s expects nothing", text);
}

/* The order in which ranks are heard, and harmless lines around theirs, must change nothing. */
START_TEST(a_case_ends_as_its_file_says)
{
    setenv("TZ", "UTC", 1);
    tzset();
    for (uint64_t seed = 0; seed <= NOISY_ROUNDS; seed++)
        check_case(texts.data + starts[_i], seed);
}
END_TEST

START_TEST(there_are_cases)
{
    ck_assert_int_gt(case_count, 0);
    ck_assert_int_lt(case_count, COUNT_OF(starts));
}
END_TEST

START_TEST(ten_thousand_different_errors_make_a_short_report)
{
    enum { RANKS = 10000 };
    static char names[RANKS / 2][8];
    static struct ending ending = {.cause.meaning = MEANS_OWN, .cause.quote_count = 1};
    struct evidence evidence;
    struct verdict verdict;
    struct buf text = {0};
    size_t lines = 0;

    ck_assert(evidence_init(&evidence, RANKS, RANKS / 2));
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        struct health_answer *answer = &evidence.nodes[rank / 2].health.answers[HEALTH_PORT];
        snprintf(names[rank / 2], sizeof *names, "n%u", rank / 2);
        evidence.nodes[rank / 2].name = names[rank / 2];
        snprintf(ending.cause.text, CAUSE_SIZE, "KeyError: k%c%c%cy", 'g' + rank % 20,
                 'g' + rank / 20 % 20, 'a' + rank / 400);
        TEXT_COPY(ending.cause.quote->text, ending.cause.text);
        ending.rank = rank;
        ending.code = 1 + rank % 100;
        evidence_add_ending(&evidence, rank / 2, &ending, 1000);
        answer->state = HEALTH_NOTE;
        snprintf(answer->text, sizeof answer->text, "port %u went down", rank % 50);
    }
    verdict_make(&verdict, &evidence);
    report_write(&text, &verdict);
    words_write_verdict(&text, &verdict);
    for (const char *at = text.data; *at; at++)
        lines += *at == '\n';
    ck_assert_uint_le(lines, 25);
    ck_assert_uint_le(text.len, 4000);
    buf_free(&text);
    cJSON *details = cJSON_CreateObject();
    details_write(details, &verdict);
    json_write(&text, details);
    cJSON_Delete(details);
    ck_assert_uint_le(text.len, 200000);
    buf_free(&text);
    verdict_free(&verdict);
    evidence_free(&evidence);
}
END_TEST

void add_verdict_tests(TCase *tests)
{
    read_cases();
    tcase_add_test(tests, there_are_cases);
    tcase_add_loop_test(tests, a_case_ends_as_its_file_says, 0, case_count);
    tcase_add_test(tests, ten_thousand_different_errors_make_a_short_report);
}
