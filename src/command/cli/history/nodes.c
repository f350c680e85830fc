#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "cli/history/views.h"
#include "job/hostlist.h"
#include "util/text.h"

static const char *const fault_names[NODE_FAULTS] = {"hardware", "lost", "check", "network",
                                                     "unknown"};

/* One node in one attempt. */
struct fault {
    const char *node;
    const struct row *row;
    enum node_fault kind;
};

struct tally {
    const char *node;
    size_t faults;
    size_t kinds[NODE_FAULTS];
    size_t jobs;
    size_t users;
    int64_t last;
    const char *last_cause;
    int64_t seconds; /* for which it ran steps */
};

struct ranking {
    struct fault *faults;
    size_t fault_count;
    struct tally *tallies; /* by name, until they are ranked */
    size_t count;
    bool failed;
};

static int compare(uintptr_t a, uintptr_t b)
{
    return (a > b) - (a < b);
}

static int by_node_and_row(const void *a, const void *b)
{
    const struct fault *left = a;
    const struct fault *right = b;
    int order = strcmp(left->node, right->node);

    if (!order)
        order = compare((uintptr_t)left->row, (uintptr_t)right->row);
    if (!order)
        order = compare(left->kind, right->kind);
    return order;
}

static int by_user(const void *a, const void *b)
{
    return strcmp(((const struct fault *)a)->row->user, ((const struct fault *)b)->row->user);
}

static int by_step_nodes(const void *a, const void *b)
{
    return compare((uintptr_t)((const struct row *)a)->step_nodes,
                   (uintptr_t)((const struct row *)b)->step_nodes);
}

static int by_name(const void *name, const void *tally)
{
    return strcmp(name, ((const struct tally *)tally)->node);
}

static int by_faults(const void *a, const void *b)
{
    const struct tally *left = a;
    const struct tally *right = b;
    int order = compare(right->faults, left->faults);

    for (int kind = 0; !order && kind < NODE_FAULTS; kind++)
        order = compare(right->kinds[kind], left->kinds[kind]);
    if (!order)
        order = strverscmp(left->node, right->node);
    return order;
}

static void add_faults(struct ranking *ranking, struct rows *rows, const struct row *row,
                       enum node_fault kind)
{
    struct hostlist nodes;
    struct error unused;
    bool is_list = hosts_expand(&nodes, row->faults[kind], &unused) == 0;

    for (uint32_t i = 0; is_list && i < nodes.count && !ranking->failed; i++) {
        struct fault *faults = array_grow(ranking->faults, ranking->fault_count, sizeof *faults);
        ranking->failed = !faults;
        if (faults) {
            ranking->faults = faults;
            faults[ranking->fault_count++] =
                (struct fault){account_keep_text(&rows->texts, hosts_name(&nodes, i)), row, kind};
        }
    }
    hosts_free(&nodes);
}

/* The faults of one node, in the order of the rows, and so of the jobs. */
static struct tally count_faults(struct fault *faults, size_t count)
{
    struct tally tally = {.node = faults->node};

    for (size_t i = 0; i < count; i++) {
        const struct row *row = faults[i].row;
        /* An attempt counts once, as the surest thing that it says. */
        if (i && row == faults[i - 1].row)
            continue;
        tally.faults++;
        tally.kinds[faults[i].kind]++;
        tally.jobs += !i || row->job != faults[i - 1].row->job;
        if (row->entry.end > tally.last) {
            tally.last = row->entry.end;
            tally.last_cause = row->entry.headline;
        }
    }
    qsort(faults, count, sizeof *faults, by_user);
    for (size_t i = 0; i < count; i++)
        tally.users += *faults[i].row->user && (!i || by_user(&faults[i - 1], &faults[i]) != 0);
    return tally;
}

static void make_tallies(struct ranking *ranking)
{
    struct fault *faults = ranking->faults;

    qsort(faults, ranking->fault_count, sizeof *faults, by_node_and_row);
    for (size_t first = 0, end = 0; first < ranking->fault_count && !ranking->failed; first = end) {
        struct tally *tallies = array_grow(ranking->tallies, ranking->count, sizeof *tallies);
        while (end < ranking->fault_count && faults[end].node == faults[first].node)
            end++;
        ranking->failed = !tallies;
        if (tallies) {
            ranking->tallies = tallies;
            tallies[ranking->count++] = count_faults(faults + first, end - first);
        }
    }
}

/* Many attempts have the same nodes, so each list is expanded once. */
static void add_hours(struct ranking *ranking, struct rows *rows)
{
    struct error unused;

    qsort(rows->items, rows->count, sizeof *rows->items, by_step_nodes);
    for (const struct row *row = rows->items; row < rows->items + rows->count;) {
        const char *list = row->step_nodes;
        struct hostlist nodes;
        int64_t seconds = 0;
        for (; row < rows->items + rows->count && row->step_nodes == list; row++)
            seconds += row->entry.end > row->entry.start ? row->entry.end - row->entry.start : 0;
        bool is_list = hosts_expand(&nodes, list, &unused) == 0;
        for (uint32_t i = 0; is_list && i < nodes.count; i++) {
            struct tally *tally = bsearch(hosts_name(&nodes, i), ranking->tallies, ranking->count,
                                          sizeof *tally, by_name);
            if (tally)
                tally->seconds += seconds;
        }
        hosts_free(&nodes);
    }
}

static cJSON *make_json(const struct tally *tally)
{
    cJSON *json = cJSON_CreateObject();

    json_set_text(json, "node", tally->node);
    json_set_number(json, "faults", (int64_t)tally->faults);
    cJSON *kinds = json_set_object(json, "kinds");
    for (int kind = 0; kind < NODE_FAULTS; kind++)
        json_set_number(kinds, fault_names[kind], (int64_t)tally->kinds[kind]);
    json_set_date(json, "last", tally->last);
    json_set_text(json, "last_cause", tally->last_cause);
    json_set_number(json, "jobs", (int64_t)tally->jobs);
    json_set_number(json, "users", (int64_t)tally->users);
    json_set_decimal(json, "hours", (double)tally->seconds / 3600, 1);
    return json;
}

/* Records of release 1.2.0 name neither the user nor the step's nodes. */
static void write_line(struct buf *out, const struct tally *tally, int width)
{
    buf_printf(out, "%-*s  %6zu  ", width, tally->node, tally->faults);
    text_add_date(out, "%F", (time_t)tally->last);
    buf_printf(out, "  %5zu", tally->jobs);
    if (tally->users)
        buf_printf(out, "  %5zu  %8.1f", tally->users, (double)tally->seconds / 3600);
    else
        buf_printf(out, "  %5s  %8s", "?", "?");
    const char *separator = "  ";
    for (int kind = 0; kind < NODE_FAULTS; kind++) {
        if (!tally->kinds[kind])
            continue;
        buf_printf(out, "%s%zu %s", separator, tally->kinds[kind], fault_names[kind]);
        separator = ", ";
    }
    if (*tally->last_cause)
        buf_printf(out, "; last: %s", tally->last_cause);
    buf_puts(out, "\n");
}

static void print_table(const struct ranking *ranking)
{
    int width = (int)strlen("NODE");
    struct buf out = {0};

    for (size_t i = 0; i < ranking->count; i++)
        if ((int)strlen(ranking->tallies[i].node) > width)
            width = (int)strlen(ranking->tallies[i].node);
    if (ranking->count)
        buf_printf(&out, "%-*s  FAULTS  LAST         JOBS  USERS     HOURS  KINDS\n", width,
                   "NODE");
    else
        buf_puts(&out, "no fault counts against any node\n");
    for (size_t i = 0; i < ranking->count; i++)
        write_line(&out, &ranking->tallies[i], width);
    fputs(buf_text(&out), stdout);
    buf_free(&out);
}

bool view_nodes(struct rows *rows, bool as_json)
{
    struct ranking ranking = {0};

    for (size_t i = 0; i < rows->count; i++)
        for (int kind = 0; kind < NODE_FAULTS; kind++)
            if (*rows->items[i].faults[kind])
                add_faults(&ranking, rows, &rows->items[i], kind);
    if (ranking.faults)
        make_tallies(&ranking);
    if (ranking.tallies) {
        add_hours(&ranking, rows);
        qsort(ranking.tallies, ranking.count, sizeof *ranking.tallies, by_faults);
    }
    for (size_t i = 0; as_json && i < ranking.count; i++)
        json_print_element(make_json(&ranking.tallies[i]), i);
    if (as_json)
        json_end_array(ranking.count);
    else
        print_table(&ranking);
    free(ranking.faults);
    free(ranking.tallies);
    return !ranking.failed;
}
