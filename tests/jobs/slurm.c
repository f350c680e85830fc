/* Slurm's commands, as far as a run calls them. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "world.h"

#define CALL_MS 40

bool slurm_is_silent(void)
{
    return world.silent_from <= today() && today() < world.silent_until;
}

void slurm_end_job(enum job_ending ending)
{
    tell("the job ends, in way %d", ending);
    world.phase = PHASE_ENDS;
    world.ending = ending;
    world.end = today();
    /* Such a Slurm requeues a job whose script ends within its GraceTime. */
    world.requeues_after_script = ending == BY_SCRIPT && world.preempted_at &&
                                  world.preempts_by_requeue && world.marks_preempted_jobs;
    world.requeues += ending == BY_REQUEUE;
    world.script_has_ended = true;
    for (struct line *line = world.lines; line < world.lines + world.line_count; line++) {
        struct situation *s = &line->controller.situation;
        if (ending != BY_SCRIPT)
            line_signal(line, SIGTERM);
        s->script_ended_at = today();
        s->terminated_at = ending == BY_SCRIPT ? 0 : today();
        s->job_age = JOB_HAS_NEWS;
        line->has_news = true;
    }
}

static void write_field(struct buf *out, const char *name)
{
    /* slurmstepd tells of the script's end only when the holds have gone. */
    bool is_ending = world.phase != PHASE_RUNS && world.ending != BY_SCRIPT;
    const char *running = draw(10) ? "RUNNING" : "SIGNALING";
    const char *const texts[][2] = {
        {"Name", "x\nJobId=7 ArrayJobId=9 ArrayTaskId=1 JobState=CANCELLED|7|7_1|"},
        {"State", is_ending ? "COMPLETING" : running},
        {"Reason", is_ending && world.ending == BY_TIME_LIMIT ? "TimeLimit" : "None"},
        {"TimeLimit", "20:00"},
        {"Partition", "all"},
        {"MinMemory", "62.50G"}};
    const struct {
        const char *names;
        int64_t value;
    } numbers[] = {{"JobID JobArrayID", JOB_ID},
                   {"Requeue BatchFlag SubmitTime", 1},
                   {"RestartCnt", world.requeues},
                   {"StartTime", world.start},
                   {"EndTime", world.end + (world.phase != PHASE_RUNS && !is_ending ? 999 : 0)},
                   {"PreemptTime", world.preempted_at}};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (strcmp(name, texts[i][0]) == 0)
            buf_puts(out, texts[i][1]);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (text_is_one_of(name, numbers[i].names))
            buf_printf(out, "%lld", (long long)numbers[i].value);
    if (strcmp(name, "NodeList") == 0)
        node_set_write(out, &world.nodes, 0);
}

static void show_job(struct buf *out, const char *words)
{
    char format[2048];

    parser_get_field(format, sizeof format, words, " -O ");
    if (!draw(10))
        buf_puts(out, "squeue: warning: RPC rate limited 1 time(s). Sleeping then trying again.\n");
    for (char *rest = format; rest;) {
        char *mark = strsep(&rest, ",");
        write_field(out, strsep(&mark, ":"));
        buf_puts(out, mark);
    }
}

static int refuse(struct buf *out, const char *words)
{
    buf_puts(out, words);
    return EXIT_FAILURE;
}

static void check_saves(void)
{
    bool has_time = world.phase == PHASE_RUNS && world.end - today() > LIMIT_MARGIN_SECONDS;

    for (const struct line *line = world.lines; line < world.lines + world.line_count; line++)
        if (line->has_step && line->is_saving && has_time && world.keeps_journal)
            violate("no save is cut short while the job has time");
}

static int requeue(struct buf *out, bool only_incomplete)
{
    bool has_ended = world.phase != PHASE_RUNS && world.ending != BY_SCRIPT;

    if (world.requeues > world.allocation)
        return refuse(out, "Job is pending execution");
    if (has_ended && only_incomplete)
        return EXIT_SUCCESS;
    /*
     * Where the GraceTime is private, a run that has had no signal before the cancel cannot know of
     * it.
     */
    const struct situation *s = world.current ? &world.current->controller.situation : NULL;
    bool looks_preempted = world.has_private_data && world.preempted_at && s && !s->job.grace_end &&
                           (!s->signalled_at || s->signalled_at + 2 >= world.cancelled_at);
    if (world.is_cancelled && looks_preempted)
        return EXIT_SUCCESS;
    if (world.is_cancelled)
        violate("a cancelled job stays cancelled");
    if (world.preempted_at && !has_ended && world.preempts_by_requeue && world.marks_preempted_jobs)
        violate("no requeue of ours leaves the mark with which a finished job would run again");
    check_saves();
    world.own_requeues += !world.preempted_at;
    if (world.own_requeues > world.restarts + world.continues)
        violate("requeues never pass the limits");
    if (has_ended)
        world.requeues++;
    else
        slurm_end_job(BY_REQUEUE);
    return EXIT_SUCCESS;
}

static int answer(struct buf *out, const char *words)
{
    if (world.has_private_data && (strstr(words, "sinfo") || strstr(words, "show partition")))
        return refuse(out, "slurm_load_partitions: Access/permission denied");
    if (strstr(words, "--mem=") && !strstr(words, "--mem=64000M"))
        return refuse(out, "sbatch: error: Invalid --mem specification");
    if (strstr(words, "%A %x")) {
        buf_printf(out, "%d ", JOB_ID);
        node_set_write(out, &world.excluded, 0);
    } else if (strstr(words, "squeue")) {
        show_job(out, words);
    } else if (strstr(words, "show config")) {
        buf_printf(out,
                   "\nPreemptMode = %s\nPreemptType = preempt/partition_prio\nSLURM_VERSION = %s\n",
                   world.preempts_by_requeue ? "REQUEUE" : "CANCEL",
                   world.marks_preempted_jobs ? "26.05.3" : "22.05.8");
    } else if (strstr(words, "show partition")) {
        buf_printf(out, "PartitionName=all GraceTime=%u PreemptMode=%s", world.grace,
                   world.preempts_by_requeue ? "REQUEUE" : "CANCEL");
    } else if (strstr(words, "scontrol requeue")) {
        return requeue(out, strstr(words, "Incomplete"));
    } else if (strstr(words, "scontrol update")) {
        node_set_free(&world.excluded);
        node_set_add_list(&world.excluded,
                          strstr(words, " ExcNodeList=") + strlen(" ExcNodeList="));
    } else if (strstr(words, "sinfo") && world.down.count) {
        buf_puts(out, "down* ");
        node_set_write(out, &world.down, 0);
    }
    return EXIT_SUCCESS;
}

/* A call may fail before Slurm has had it, or after. */
int slurm_run(struct buf *output, const char *const *command, int milliseconds)
{
    struct buf words = {0};
    struct buf unheard = {0};
    bool is_dropped = world.drops_one_in && !draw(world.drops_one_in);
    int code = EXIT_FAILURE;

    (void)milliseconds;
    for (; *command; command++)
        buf_printf(&words, "%s ", *command);
    world.calls++;
    sleep_for(CALL_MS, false);
    if (is_dropped && draw(2) && !slurm_is_silent())
        answer(&unheard, buf_text(&words));
    if (is_dropped || slurm_is_silent())
        buf_puts(output, "Unable to contact slurm controller");
    else
        code = answer(output, buf_text(&words));
    tell("%.60s-> %d", words.data, code);
    buf_free(&words);
    buf_free(&unheard);
    return code;
}
