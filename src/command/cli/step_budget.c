#include "cli/step_budget.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "record/state_folder.h"
#include "slurm/side_step.h"
#include "util/text.h"

/* So many steps are left to the job, or half of them all if that is fewer. */
#define LEFT_STEPS 200U

/* A requeued job has another start, and counts its steps anew. */
static void locate(char path[PATH_MAX], const struct job *job)
{
    char name[64];

    snprintf(name, sizeof name, "few-steps/%u.%lld", job->id, (long long)job->start);
    state_folder_locate(path, name);
}

int step_budget_check(const struct job *job, struct error *err)
{
    char path[PATH_MAX];

    locate(path, job);
    if (access(path, F_OK) < 0)
        return 0;
    return error_set(err,
                     "job %s is near the site's MaxStepCount, so its nodes are not asked, and it "
                     "keeps its last steps; see its log",
                     job->name);
}

void step_budget_note(const struct job *job, const struct buf *output)
{
    uint64_t used = side_step_find_id(output) + 1;
    struct buf config = {0};
    char path[PATH_MAX];
    char value[16];

    slurm_ask_config(&config, SLURM_ANSWER_MS);
    parser_get_setting(value, sizeof value, buf_text(&config), "MaxStepCount");
    buf_free(&config);
    uint64_t allowed = text_number_after(value, "");
    if (!allowed || used + LEFT_STEPS < allowed || 2 * used < allowed)
        return;
    locate(path, job);
    state_folder_prepare(path);
    close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}
