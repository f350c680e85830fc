#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "cli/history/views.h"
#include "util/text.h"

#define KINDS_MAX 16U
#define KIND_SIZE 32

/* Times are in GPU hours. */
struct tally {
    const char *user;
    double total;
    double idle; /* of the time that counts as training */
    double lost;
    size_t steps;
    size_t unmeasured; /* steps whose GPUs' use is not known */
    struct kind {
        char name[KIND_SIZE];
        size_t steps;
    } kinds[KINDS_MAX];
};

struct ranking {
    void *by_user;
    struct tally **tallies;
    size_t count;
};

static int by_user(const void *a, const void *b)
{
    return strcmp(((const struct tally *)a)->user, ((const struct tally *)b)->user);
}

static int by_waste(const void *a, const void *b)
{
    const struct tally *left = *(struct tally *const *)a;
    const struct tally *right = *(struct tally *const *)b;
    double more = (right->idle + right->lost) - (left->idle + left->lost);
    int order = (more > 0) - (more < 0);

    return order ? order : by_user(left, right);
}

/* Returns NULL if memory runs out. */
static struct tally *find_tally(struct ranking *ranking, const char *user)
{
    static struct tally wanted;

    wanted.user = user;
    struct tally *const *found = tfind(&wanted, &ranking->by_user, by_user);
    if (found)
        return *found;
    struct tally **tallies = array_grow(ranking->tallies, ranking->count, sizeof(struct tally *));
    struct tally *tally = tallies ? malloc(sizeof *tally) : NULL;
    if (tallies)
        ranking->tallies = tallies;
    if (!tally)
        return NULL;
    *tally = wanted;
    tallies[ranking->count++] = tally;
    return tsearch(tally, &ranking->by_user, by_user) ? tally : NULL;
}

static void count_findings(struct tally *tally, const char *kinds)
{
    char name[KIND_SIZE];

    for (; *kinds; kinds += strcspn(kinds, " ") + 1) {
        snprintf(name, sizeof name, "%.*s", (int)strcspn(kinds, " "), kinds);
        struct kind *kind = tally->kinds;
        while (kind < tally->kinds + KINDS_MAX && kind->steps && strcmp(kind->name, name) != 0)
            kind++;
        if (kind == tally->kinds + KINDS_MAX)
            continue;
        TEXT_COPY(kind->name, name);
        kind->steps++;
    }
}

static void add_attempt(struct tally *tally, const struct row *row, struct spent spent)
{
    double hours_per_second = row->gpus / 3600.0;
    bool is_measured = row->busy_percent <= 100;

    tally->steps++;
    tally->unmeasured += !is_measured && (row->gpus || !*row->user);
    tally->total += (double)(spent.ran + spent.lost) * hours_per_second;
    tally->lost += (double)spent.lost * hours_per_second;
    if (is_measured)
        tally->idle += (double)spent.ran * hours_per_second * (100 - row->busy_percent) / 100;
    count_findings(tally, row->findings);
}

/* Its `steps` is 0 if the user has no finding. */
static const struct kind *find_commonest(const struct tally *tally)
{
    const struct kind *commonest = tally->kinds;

    for (size_t i = 1; i < KINDS_MAX; i++)
        if (tally->kinds[i].steps > commonest->steps)
            commonest = &tally->kinds[i];
    return commonest;
}

static cJSON *make_json(const struct tally *tally)
{
    const struct kind *finding = find_commonest(tally);
    cJSON *json = cJSON_CreateObject();

    json_set_text(json, "user", *tally->user ? tally->user : NULL);
    json_set_decimal(json, "gpu_hours", tally->total, 2);
    json_set_decimal(json, "idle_gpu_hours", tally->idle, 2);
    json_set_decimal(json, "lost_gpu_hours", tally->lost, 2);
    json_set_number(json, "steps", (int64_t)tally->steps);
    json_set_number(json, "unmeasured_steps", (int64_t)tally->unmeasured);
    json_set_text(json, "finding", finding->steps ? finding->name : NULL);
    json_set_number(json, "finding_steps", (int64_t)finding->steps);
    return json;
}

static void print_table(const struct ranking *ranking)
{
    int width = (int)strlen("USER");
    size_t unmeasured = 0;

    for (size_t i = 0; i < ranking->count; i++)
        if ((int)strlen(ranking->tallies[i]->user) > width)
            width = (int)strlen(ranking->tallies[i]->user);
    if (ranking->count)
        printf("%-*s  GPU-HOURS       IDLE       LOST   STEPS  UNMEASURED  COMMONEST FINDING\n",
               width, "USER");
    for (size_t i = 0; i < ranking->count; i++) {
        const struct tally *tally = ranking->tallies[i];
        const struct kind *finding = find_commonest(tally);
        printf("%-*s  %9.1f  %9.1f  %9.1f  %6zu  %10zu", width, *tally->user ? tally->user : "?",
               tally->total, tally->idle, tally->lost, tally->steps, tally->unmeasured);
        if (finding->steps)
            printf("  %s, in %zu step%s", finding->name, finding->steps,
                   text_plural(finding->steps));
        putchar('\n');
        unmeasured += tally->unmeasured;
    }
    if (unmeasured)
        printf("IDLE leaves out %zu step%s whose use of GPUs was not measured, as with a short "
               "step, MIG or AMD GPUs\n",
               unmeasured, text_plural(unmeasured));
}

bool view_users(const struct rows *rows, bool as_json)
{
    struct account_entry *entries = calloc(rows->count + 1, sizeof *entries);
    struct ranking ranking = {0};
    bool is_whole = entries;

    for (const struct row *first = rows->items; is_whole && first < rows->items + rows->count;) {
        const struct account account =
            rows_make_account(entries, first, rows_count_run(rows, first));
        struct tally *tally = find_tally(&ranking, first->user);
        for (size_t i = 0; tally && i < account.count; i++)
            add_attempt(tally, &first[i], account_spent(&account, i));
        is_whole = tally;
        first += account.count;
    }
    if (ranking.count)
        qsort(ranking.tallies, ranking.count, sizeof(struct tally *), by_waste);
    for (size_t i = 0; as_json && i < ranking.count; i++)
        json_print_element(make_json(ranking.tallies[i]), i);
    if (as_json)
        json_end_array(ranking.count);
    else
        print_table(&ranking);
    tdestroy(ranking.by_user, free);
    free(ranking.tallies);
    free(entries);
    return is_whole;
}
