/* idr-torch history: what happened in the runs of some report= files. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/history/views.h"
#include "util/log.h"
#include "util/text.h"

static int read_files(struct rows *rows, char **paths, int count, struct error *err)
{
    for (int i = 0; i < count; i++)
        if (rows_read(rows, paths[i], err) < 0)
            return -1;
    if (!count && rows_read(rows, "-", err) < 0)
        return -1;
    if (rows->skipped)
        log_line(LOG_NOTICE, "skipped %zu line%s cut short or no record, %s%s", rows->skipped,
                 rows->skipped > 1 ? "s that are" : " that is", rows->skipped > 1 ? "from " : "",
                 rows->first_skipped.text);
    if (!rows->count && rows->only_job)
        return error_set(err, "these files have no record of job %u; give the file of its report=",
                         rows->only_job);
    if (!rows->count && rows->skipped)
        return error_set(err, "no line is a record; give a file that report= wrote");
    rows_sort(rows);
    return 0;
}

int command_history(int argc, char **argv)
{
    enum { JOB = 1, NODES, JSON };
    static const struct option options[] = {{"job", required_argument, NULL, JOB},
                                            {"nodes", no_argument, NULL, NODES},
                                            {"json", no_argument, NULL, JSON},
                                            {0}};
    struct rows rows = {0};
    bool by_nodes = false;
    bool as_json = false;
    struct error err;

    for (int id; (id = cli_next_option(argc, argv, options)) > 0;) {
        if (id == '?')
            return EXIT_USAGE;
        if (id == JOB && !text_to_u32(text_trim(optarg), 1, UINT32_MAX, &rows.only_job)) {
            error_format(&err,
                         "'--job %.40s' is not valid; give a job's number, as in SLURM_JOB_ID",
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
    if (rc == 0 && !rows.count)
        log_line(LOG_NOTICE, "there is no record yet; an attempt gets one when it ends");
    rows_free(&rows);
    if (rc < 0)
        return cli_fail(EXIT_FAILURE, &err);
    return EXIT_SUCCESS;
}
