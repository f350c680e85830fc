#include "record/reports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/subprocess.h"
#include "config/report_path.h"
#include "record/report_file.h"
#include "record/state_folder.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

#define WRITE_MS 30000
/* Nobody has asked for the record in the state folder, so a slow home must not hold srun for it. */
#define UNASKED_MS 2000

static const char *const kind_keys[REPORT_KINDS] = {"user", "site", "kept"};
static bool has_named_state_folder;

/* One file for each day keeps their number small, and makes the old ones easy to remove. */
static void locate_kept(char path[PATH_MAX])
{
    struct buf name = {0};

    text_add_date(&name, "records/%F.jsonl", clock_date());
    state_folder_locate(path, buf_text(&name));
    buf_free(&name);
}

cJSON *reports_locate(const struct settings *settings, uint32_t job_id)
{
    cJSON *files = cJSON_CreateObject();
    char path[PATH_MAX];

    if (settings->report[0]) {
        report_path_locate_users(path, settings, job_id);
        json_set_text(files, kind_keys[REPORT_OF_USER], path);
    }
    if (settings->site_report[0]) {
        report_path_locate(path, settings->site_report, job_id, NULL);
        if (strcmp(path, json_get_text(files, kind_keys[REPORT_OF_USER])) == 0)
            cJSON_DeleteItemFromObjectCaseSensitive(files, kind_keys[REPORT_OF_USER]);
        json_set_text(files, kind_keys[REPORT_OF_SITE], path);
    }
    json_set_text(files, kind_keys[REPORT_KEPT], "today's");
    return files;
}

struct writing {
    enum report_kind kind;
    char path[PATH_MAX];
    const char *line;
};

static int append(const void *arg)
{
    const struct writing *writing = arg;
    struct error err;

    if (report_file_append(writing->kind, writing->path, writing->line, &err) == 0)
        return EXIT_SUCCESS;
    dprintf(STDOUT_FILENO, "%s", err.text);
    return EXIT_FAILURE;
}

static void name_failure(const struct writing *writing, const char *cause)
{
    if (writing->kind == REPORT_OF_USER)
        log_line(
            LOG_NOTICE,
            "this step's line is missing from report=%.300s (%s); check that file and its disk",
            writing->path, cause);
    else if (writing->kind == REPORT_OF_SITE)
        log_line(LOG_NOTICE,
                 "plugstack.conf: 'report=%.300s' cannot be written (%s); the step has no record "
                 "there, and an admin must mend this",
                 writing->path, cause);
    else if (!has_named_state_folder)
        log_line(LOG_NOTICE,
                 "%.300s cannot be written (%s), so idr-torch history will lack this step; set "
                 "XDG_STATE_HOME to a folder that you may write to",
                 writing->path, cause);
    has_named_state_folder |= writing->kind == REPORT_KEPT;
}

bool reports_write(cJSON *files, const cJSON *record, enum report_try try)
{
    bool is_hurried = try == REPORT_TRY_HURRIED || has_named_state_folder;
    bool has_answered = true;
    struct buf line = {0};

    json_write(&line, record);
    for (enum report_kind kind = 0; kind != REPORT_KINDS; kind++) {
        struct writing writing = {.kind = kind, .line = buf_text(&line)};
        struct buf cause = {0};
        TEXT_COPY(writing.path, json_get_text(files, kind_keys[kind]));
        if (!writing.path[0])
            continue;
        if (kind == REPORT_KEPT)
            locate_kept(writing.path);
        int code = subprocess_call(&cause, append, &writing,
                                   kind == REPORT_KEPT && is_hurried ? UNASKED_MS : WRITE_MS);
        has_answered &= code != PROCESS_TIMED_OUT;
        if (code != EXIT_SUCCESS && try != REPORT_TRY_EARLY)
            name_failure(&writing, cause.len ? cause.data : "its file system does not answer");
        if (code == EXIT_SUCCESS || try != REPORT_TRY_EARLY)
            cJSON_DeleteItemFromObjectCaseSensitive(files, kind_keys[kind]);
        buf_free(&cause);
    }
    buf_free(&line);
    return has_answered;
}

void reports_keep_quiet_about_state_folder(void)
{
    has_named_state_folder = true;
}
