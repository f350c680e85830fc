/* From the bytes of a report= file to rows. Users can edit these files, so nothing in them is
 * trusted. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include <cjson/cJSON.h>

#include "cli/history/rows.h"
#include "util/text.h"

#define LINE_MAX_BYTES (256 * KIB * KIB)
#define RECORD_START "{\"job\":"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *get_text(const cJSON *object, const char *name)
{
    return text_or_empty(cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, name)));
}

static uint32_t get_number(const cJSON *object, const char *name, uint32_t fallback)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, name);

    if (cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble <= UINT32_MAX)
        return (uint32_t)item->valuedouble;
    return fallback;
}

static int64_t get_date(const cJSON *object, const char *name)
{
    struct tm date = {0};

    if (!strptime(get_text(object, name), "%Y-%m-%dT%H:%M:%S%z", &date))
        return 0;
    long offset = date.tm_gmtoff;
    return timegm(&date) - offset;
}

/* The index of a member's value among `names`. */
static int get_choice(const cJSON *object, const char *name, const char *const *names, int count,
                      int fallback)
{
    const char *value = get_text(object, name);

    for (int i = 0; i < count; i++)
        if (names[i] && strcmp(names[i], value) == 0)
            return i;
    return fallback;
}

/* Whether a failure of no known kind may be the node's: a crash or a hang, and no exception or
 * exit. */
static bool may_be_nodes(const cJSON *record)
{
    const char *cause = get_text(record, "cause");

    if (strcmp(get_text(record, "nodes"), get_text(record, "step_nodes")) == 0 ||
        text_starts_with(get_text(record, "verdict"), "all "))
        return false;
    if (strstr(get_text(record, "verdict"), " kept the others waiting") ||
        strstr(cause, "CUDA error"))
        return true;
    if (strcmp(get_text(record, "outcome"), "stalled") == 0)
        return !*cause;
    return strstr(get_text(record, "verdict"), "(signal ") && !strstr(cause, "Error");
}

static void add_nodes(struct buf *list, const char *nodes)
{
    if (*nodes)
        buf_printf(list, "%s%s", list->len ? "," : "", nodes);
}

static void read_faults(struct rows *rows, struct row *row, const cJSON *record)
{
    struct buf lists[NODE_FAULTS] = {{0}};
    const char *blamed = get_text(record, "nodes");
    int kind = get_choice(record, "kind", kind_names, FAULT_SETUP, FAULT_UNKNOWN);
    const cJSON *health = cJSON_GetObjectItemCaseSensitive(record, "health");

    if (row->entry.outcome == OUTCOME_NODE_LOST)
        add_nodes(&lists[NODE_LOST], blamed);
    else if (kind == FAULT_HARDWARE)
        add_nodes(&lists[NODE_HARDWARE], blamed);
    else if (kind == FAULT_NETWORK)
        add_nodes(&lists[NODE_NETWORK], blamed);
    else if (kind == FAULT_UNKNOWN && *blamed && may_be_nodes(record))
        add_nodes(&lists[NODE_UNKNOWN], blamed);
    for (const cJSON *answer = health ? health->child : NULL; answer; answer = answer->next) {
        bool is_check = strstr(get_text(answer, "source"), "check");
        if (strcmp(get_text(answer, "state"), "bad") == 0)
            add_nodes(&lists[is_check ? NODE_CHECK : NODE_HARDWARE], get_text(answer, "nodes"));
    }
    for (int i = 0; i < NODE_FAULTS; i++) {
        row->faults[i] = rows_keep_text(rows, buf_text(&lists[i]));
        buf_free(&lists[i]);
    }
}

/* Returns false if it is no record. */
static bool add_record(struct rows *rows, const cJSON *record)
{
    struct row row = {
        .job = get_number(record, "job", 0),
        .step = get_number(record, "step", NO_STEP),
        .attempt = get_number(record, "attempt", 0),
        .requeues = get_number(record, "requeues", 0),
        .entry = {.start = get_date(record, "start"), .end = get_date(record, "end")}};
    char headline[HEADLINE_SIZE];

    if (!row.job || row.entry.start <= 0 || row.entry.end <= 0)
        return false;
    if (rows->only_job && row.job != rows->only_job)
        return true;
    row.entry.failed_at = get_date(record, "failed_at");
    row.entry.outcome = get_choice(record, "outcome", outcome_names, OUTCOMES, OUTCOME_FAILED);
    row.entry.reason = get_choice(record, "reason", reason_names, REASONS, REASON_NONE);
    row.entry.next = get_choice(record, "next", sequel_names, SEQUELS, SEQUEL_NONE);
    account_make_headline(headline, get_text(record, "verdict"), get_text(record, "cause"));
    row.entry.headline = rows_keep_text(rows, headline);
    row.entry.left_out = rows_keep_text(rows, get_text(record, "left_out"));
    row.run = rows_keep_text(rows, get_text(record, "run"));
    row.user = rows_keep_text(rows, get_text(record, "user"));
    row.job_name = rows_keep_text(rows, get_text(record, "job_name"));
    row.step_nodes = rows_keep_text(rows, get_text(record, "step_nodes"));
    read_faults(rows, &row, record);
    struct row *items = array_grow(rows->items, rows->count, sizeof *items);
    if (items) {
        rows->items = items;
        items[rows->count++] = row;
    }
    return items;
}

static bool read_record(struct rows *rows, const char *text, size_t len)
{
    cJSON *record = cJSON_ParseWithLength(text, len);
    bool is_read = add_record(rows, record);

    cJSON_Delete(record);
    return is_read;
}

/* A line that a crash cut short has no end, so the next record may follow it on the same line. */
static void read_line(struct rows *rows, const char *text, size_t len, const char *path,
                      size_t number)
{
    const char *end = text + len;

    if (len >= strlen(BYTE_ORDER_MARK) && text_starts_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    text += strspn(text, " \t\r");
    while (text < end) {
        const char *next =
            memmem(text + 1, (size_t)(end - text - 1), RECORD_START, strlen(RECORD_START));
        if (!next)
            next = end;
        if (!read_record(rows, text, (size_t)(next - text)) && !rows->skipped++)
            error_format(&rows->first_skipped, "line %zu of %.300s", number, path);
        text = next;
    }
}

int rows_read(struct rows *rows, const char *path, struct error *err)
{
    int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    const char *name = strcmp(path, "-") == 0 ? "the standard input" : path;
    struct buf bytes = {0};
    char chunk[64 * KIB];
    size_t number = 0;
    ssize_t count = -1;

    while (fd >= 0 && bytes.len <= LINE_MAX_BYTES && !bytes.failed &&
           (count = read(fd, chunk, sizeof chunk)) > 0) {
        size_t start = 0;
        size_t searched = bytes.len;
        buf_add(&bytes, chunk, (size_t)count);
        for (char *end;
             !bytes.failed && (end = memchr(bytes.data + searched, '\n', bytes.len - searched));
             searched = start) {
            read_line(rows, bytes.data + start, (size_t)(end - bytes.data) - start, name, ++number);
            start = (size_t)(end - bytes.data) + 1;
        }
        if (start)
            buf_consume(&bytes, start);
    }
    if (count == 0)
        read_line(rows, buf_text(&bytes), bytes.len, name, ++number);
    else if (count > 0)
        error_format(err,
                     "line %zu of %.300s is longer than 256 MiB; give a file that report= wrote",
                     number + 1, name);
    else
        error_format(err, "%.300s cannot be read (%s); give a file that report= wrote", name,
                     strerror(errno));
    if (fd >= 0)
        close(fd);
    buf_free(&bytes);
    return count == 0 ? 0 : -1;
}
