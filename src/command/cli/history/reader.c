/*
 * From the bytes of a report= file to rows. Users can edit these files, so nothing in them is
 * trusted.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/history/rows.h"
#include "util/text.h"

#define LINE_MAX_BYTES (256 * KIB * KIB)
#define RECORD_START "{\"job\":"
#define GZIP_START "\x1f\x8b"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void add_nodes(struct buf *list, const char *nodes)
{
    if (*nodes)
        buf_printf(list, "%s%s", list->len ? "," : "", nodes);
}

static void keep_suspects(struct buf *list, const char *suspects_list)
{
    struct node_set nodes = {0};
    struct node_set suspects = {0};

    node_set_add_list(&nodes, buf_text(list));
    node_set_add_list(&suspects, suspects_list);
    node_set_keep_only(&nodes, &suspects);
    buf_truncate(list, 0);
    node_set_write(list, &nodes, 0);
    node_set_free(&nodes);
    node_set_free(&suspects);
}

static void read_faults(struct rows *rows, struct row *row, const cJSON *record)
{
    struct buf lists[NODE_FAULTS] = {{0}};
    const char *blamed = json_get_text(record, "nodes");
    int kind = json_get_choice(record, "kind", kind_names, FAULT_SETUP, FAULT_UNKNOWN);
    const cJSON *health = json_get(record, "health");

    if (row->entry.outcome == OUTCOME_NODE_LOST)
        add_nodes(&lists[NODE_LOST], blamed);
    else if (kind == FAULT_HARDWARE)
        add_nodes(&lists[NODE_HARDWARE], blamed);
    else if (kind == FAULT_NETWORK)
        add_nodes(&lists[NODE_NETWORK], blamed);
    add_nodes(&lists[NODE_UNKNOWN], json_get_text(record, "suspects"));
    for (const cJSON *answer = health ? health->child : NULL; answer; answer = answer->next) {
        bool is_check = strstr(json_get_text(answer, "source"), "check");
        if (strcmp(json_get_text(answer, "state"), "bad") == 0)
            add_nodes(&lists[is_check ? NODE_CHECK : NODE_HARDWARE],
                      json_get_text(answer, "nodes"));
    }
    for (int i = 0; i < NODE_FAULTS; i++) {
        /* Before release 1.4.0 a record named no suspects, and its kind alone must tell. */
        if (lists[i].len && cJSON_HasObjectItem(record, "suspects"))
            keep_suspects(&lists[i], json_get_text(record, "suspects"));
        row->faults[i] = account_keep_text(&rows->texts, buf_text(&lists[i]));
        buf_free(&lists[i]);
    }
}

static void read_usage(struct rows *rows, struct row *row, const cJSON *record)
{
    const cJSON *findings = json_get(record, "findings");
    struct buf kinds = {0};

    for (const cJSON *finding = findings ? findings->child : NULL; finding;
         finding = finding->next) {
        const char *kind = json_get_text(finding, "kind");
        if (text_made_of(kind, TEXT_ALNUM "-") && !text_is_one_of(kind, buf_text(&kinds)))
            buf_printf(&kinds, "%s ", kind);
    }
    row->findings = account_keep_text(&rows->texts, buf_text(&kinds));
    row->gpus = json_get_number(record, "gpus", 0);
    row->busy_percent =
        json_get_number(json_get(record, "usage"), "gpu_busy_percent", NOT_MEASURED);
    buf_free(&kinds);
}

/* The number of an array stands for all its elements. */
static bool is_wanted(const struct rows *rows, const struct row *row)
{
    const char *name = rows->only_job;

    if (!name || strcmp(name, row->slurm_name) == 0)
        return true;
    uint64_t number = text_number_after(name, "");
    return !strchr(name, '_') &&
           (number == row->job || number == text_number_after(row->slurm_name, ""));
}

/* Returns false if it is no record. */
static bool add_record(struct rows *rows, const cJSON *record)
{
    struct row row = {.job = json_get_number(record, "job", 0),
                      .step = json_get_number(record, "step", NO_STEP),
                      .attempt = json_get_number(record, "attempt", 0),
                      .requeues = json_get_number(record, "requeues", 0),
                      .slurm_name = account_read_job(&rows->texts, record)};

    if (!account_read_entry(&row.entry, &rows->texts, record))
        return false;
    if (!is_wanted(rows, &row))
        return true;
    if (row.entry.end < rows->since) {
        rows->too_old++;
        return true;
    }
    read_usage(rows, &row, record);
    row.run = account_keep_text(&rows->texts, json_get_text(record, "run"));
    row.user = account_keep_text(&rows->texts, json_get_text(record, "user"));
    row.job_name = account_keep_text(&rows->texts, json_get_text(record, "job_name"));
    row.command = account_keep_text(&rows->texts, json_get_text(record, "command"));
    row.step_nodes = account_keep_text(&rows->texts, json_get_text(record, "step_nodes"));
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
    if (number == 1 && text_starts_with(text, GZIP_START))
        rows->wrong_form = "is compressed; write zcat FILE | idr-torch history";
    else if (number == 1 && *text == '[' &&
             (text + 1 + strspn(text + 1, " \r") == end || text[1 + strspn(text + 1, " ")] == '{'))
        rows->wrong_form = "is a JSON array; write jq -c '.[]' FILE | idr-torch history";
    else if (number == 1 && *text == '{' && text + 1 + strspn(text + 1, " \r") == end)
        rows->wrong_form = "has each record on many lines; write jq -c . FILE | idr-torch history";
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
