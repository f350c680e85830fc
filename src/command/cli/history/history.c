/* idr-torch history: what happened in the runs of some report= files. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/history/views.h"
#include "util/log.h"
#include "util/text.h"

static int read_files(struct rows *rows, char **paths, int count, struct error *err)
{
    for (int i = 0; i < count || !i; i++) {
        const char *path = count ? paths[i] : "-";
        size_t skipped = rows->skipped;
        size_t kept = rows->count;
        rows->wrong_form = NULL;
        if (rows_read(rows, path, err) < 0)
            return -1;
        if (rows->wrong_form && rows->count == kept && rows->skipped > skipped)
            return error_set(err, "%.300s %s", strcmp(path, "-") ? path : "the input",
                             rows->wrong_form);
    }
    if (rows->skipped)
        log_line(LOG_NOTICE, "skipped %zu line%s cut short or no record, %s%s", rows->skipped,
                 rows->skipped > 1 ? "s that are" : " that is", rows->skipped > 1 ? "from " : "",
                 rows->first_skipped.text);
    if (!rows->count && rows->only_job)
        return error_set(err,
                         "these files have no record of job %.40s; give the file of its report=",
                         rows->only_job);
    if (!rows->count && rows->skipped)
        return error_set(err, "no line is a record; give a file that report= wrote");
    rows_sort(rows);
    return 0;
}

static bool is_job_name(const char *name)
{
    size_t digits = strspn(name, TEXT_DIGITS);

    return digits &&
           (!name[digits] || (name[digits] == '_' && text_made_of(name + digits + 1, TEXT_DIGITS)));
}

/* In local time, as sacct takes its dates, or with a blank, as we mark an attempt in a log. */
static bool read_date(const char *text, int64_t *date)
{
    static const char *const formats[] = {"%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S",
                                          "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"};

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct tm parts = {.tm_isdst = -1};
        const char *rest = strptime(text, formats[i], &parts);
        if (rest && !*rest) {
            *date = mktime(&parts);
            return true;
        }
    }
    return false;
}

int command_history(int argc, char **argv)
{
    enum { JOB = 1, NODES, SINCE, JSON };
    static const struct option options[] = {{"job", required_argument, NULL, JOB},
                                            {"nodes", no_argument, NULL, NODES},
                                            {"since", required_argument, NULL, SINCE},
                                            {"json", no_argument, NULL, JSON},
                                            {0}};
    struct rows rows = {0};
    bool by_nodes = false;
    bool as_json = false;
    struct error err;

    for (int id; (id = cli_next_option(argc, argv, options)) > 0;) {
        if (id == '?')
            return EXIT_USAGE;
        if (id == JOB)
            rows.only_job = text_trim(optarg);
        if (id == JOB && !is_job_name(rows.only_job)) {
            error_format(&err, "'--job %.40s' is not valid; give a job's number, such as 12 or 7_1",
                         optarg);
            return cli_fail(EXIT_USAGE, &err);
        }
        if (id == SINCE && !read_date(text_trim(optarg), &rows.since)) {
            error_format(&err, "'--since %.40s' is not valid; write 2026-12-01 or 2026-12-01T08:00",
                         optarg);
            return cli_fail(EXIT_USAGE, &err);
        }
        by_nodes |= id == NODES;
        as_json |= id == JSON;
    }
    if (optind == argc && isatty(STDIN_FILENO))
        return cli_fail(EXIT_USAGE,
                        &(struct error){"history needs a file; give the one of report="});
    int rc = read_files(&rows, argv + optind, argc - optind, &err);
    if (rc == 0 && !(by_nodes ? view_nodes(&rows, as_json) : view_runs(&rows, as_json)))
        rc = error_set(&err, "out of memory; give fewer files, or --job");
    if (rc == 0 && !rows.count && !rows.since)
        log_line(LOG_NOTICE, "there is no record yet; an attempt gets one when it ends");
    rows_free(&rows);
    if (rc < 0)
        return cli_fail(EXIT_FAILURE, &err);
    return EXIT_SUCCESS;
}
