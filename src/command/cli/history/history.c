/*
 * idr-torch history: what happened in past runs, by the user's own records or by those of some
 * files.
 */
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/history/views.h"
#include "cli/inquiry.h"
#include "record/state_folder.h"
#include "util/log.h"
#include "util/text.h"

static int read_files(struct rows *rows, char **paths, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        size_t skipped = rows->skipped;
        size_t kept = rows->count;
        rows->wrong_form = NULL;
        if (rows_read(rows, paths[i], err) < 0)
            return -1;
        if (rows->wrong_form && rows->count == kept && rows->skipped > skipped)
            return error_set(err, "%.300s %s", strcmp(paths[i], "-") ? paths[i] : "the input",
                             rows->wrong_form);
    }
    if (!rows->count && !rows->too_old && rows->skipped && !rows->only_job)
        return error_set(err,
                         "no line is a record, so %.300s may be a log; give a file that report= "
                         "wrote, or a job's number",
                         strcmp(*paths, "-") ? *paths : "the input");
    if (rows->skipped)
        log_line(LOG_NOTICE, "skipped %zu line%s cut short or no record, %s%s", rows->skipped,
                 rows->skipped > 1 ? "s that are" : " that is", rows->skipped > 1 ? "from " : "",
                 rows->first_skipped.text);
    rows_sort(rows);
    return 0;
}

static int read_own_records(struct rows *rows, struct error *err)
{
    char path[PATH_MAX];
    glob_t found = {0};

    state_folder_locate(path, "records");
    if (chdir(path) < 0)
        return errno == ENOENT
                   ? 0
                   : error_set(err, "%.300s cannot be read (%s); give a file that report= wrote",
                               path, strerror(errno));
    int rc = glob("*.jsonl", 0, NULL, &found) == 0
                 ? read_files(rows, found.gl_pathv, found.gl_pathc, err)
                 : 0;
    globfree(&found);
    return rc;
}

static int explain_missing_job(const struct rows *rows, bool has_files, struct error *err)
{
    struct buf lines = {0};
    struct listed_job job;
    uint32_t last_id = 0;

    if (rows->too_old)
        return error_set(err, "job %.40s ended before the date of --since; give an earlier one",
                         rows->only_job);
    char *rest = jobs_list_own(&lines, rows->only_job) ? lines.data : NULL;
    if (inquiry_next_job(&rest, &job, &last_id))
        error_format(err, "job %.40s is %s, and has no record yet; see idr-torch status",
                     rows->only_job,
                     strcmp(job.state, "RUNNING") == 0 ? "running" : "in the queue");
    else if (has_files)
        error_format(err, "these files have no record of job %.40s; give the file of its report=",
                     rows->only_job);
    else
        error_format(err,
                     "you have no record of job %.40s; only watched steps leave one, for 90 days",
                     rows->only_job);
    buf_free(&lines);
    return -1;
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
        int day = parts.tm_mday;
        if (rest && !*rest) {
            *date = mktime(&parts);
            /* strptime() takes the year 26, and mktime() makes March of February 31. */
            return strspn(text, TEXT_DIGITS) == strlen("2026") && parts.tm_mday == day;
        }
    }
    return false;
}

/* A terminal and /dev/null are devices, and bring no records. */
static bool has_input(void)
{
    struct stat input;

    return fstat(STDIN_FILENO, &input) == 0 && !S_ISCHR(input.st_mode);
}

static int read_given(struct rows *rows, char **paths, size_t count, struct error *err)
{
    if (count)
        return read_files(rows, paths, count, err);
    return read_files(rows, (char *[]){(char[]){"-"}}, 1, err);
}

enum { JOB = 1, NODES, USERS, SINCE, JSON };

static bool print_view(struct rows *rows, int view, bool as_json, bool only_recent)
{
    if (view == NODES)
        return view_nodes(rows, as_json);
    if (view == USERS)
        return view_users(rows, as_json);
    return view_runs(rows, as_json, only_recent);
}

int command_history(int argc, char **argv)
{
    static const struct option options[] = {
        {"job", required_argument, NULL, JOB}, {"nodes", no_argument, NULL, NODES},
        {"users", no_argument, NULL, USERS},   {"since", required_argument, NULL, SINCE},
        {"json", no_argument, NULL, JSON},     {0}};
    struct rows rows = {0};
    int view = 0;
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
        if ((id == NODES || id == USERS) && view && view != id)
            return cli_fail(
                EXIT_USAGE,
                &(struct error){"--nodes and --users are two tables; give one of them"});
        if (id == NODES || id == USERS)
            view = id;
        as_json |= id == JSON;
    }
    bool names_job = optind < argc && !rows.only_job && is_job_name(argv[optind]) &&
                     access(argv[optind], F_OK) < 0;
    if (names_job)
        rows.only_job = argv[optind++];
    bool has_files = optind < argc || (!names_job && has_input());
    int rc = has_files ? read_given(&rows, argv + optind, (size_t)(argc - optind), &err)
                       : read_own_records(&rows, &err);
    if (rc == 0 && !rows.count && rows.only_job)
        rc = explain_missing_job(&rows, has_files, &err);
    bool only_recent = !has_files && !rows.only_job && !rows.since && !as_json;
    if (rc == 0 && !print_view(&rows, view, as_json, only_recent))
        rc = error_set(&err, "out of memory; give fewer files, or --job");
    if (rc == 0 && !rows.count && !rows.since)
        log_line(LOG_NOTICE, "there is no record yet; an attempt gets one when it ends");
    rows_free(&rows);
    if (rc < 0)
        return cli_fail(EXIT_FAILURE, &err);
    return EXIT_SUCCESS;
}
