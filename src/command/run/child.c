/* The parent's srun and its script: starting the one, passing signals on, and hearing of both. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/process.h"
#include "link/helper.h"
#include "link/hold.h"
#include "record/labels.h"
#include "run/input.h"
#include "run/job_output.h"
#include "run/parent.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/step/conclusion.h"

/* srun exits this soon after its monitor's last word, unless Slurm is about to kill them both. */
#define EXIT_MS 500
/* srun ends the step at a second Ctrl-C within a second, and may then take KillWait to exit. */
#define INTERRUPT_MS 1000
#define SCRIPT_POLL_MS 5000

static struct {
    char **words; /* srun's command line, which we never look into */
    pid_t srun;
    int exit_code;
    struct channel channel;
    int64_t concluded_at; /* when the monitor told how the attempt ended, or 0 */
    struct input input;
    int signals;
    sigset_t first_mask;
    bool shares_group;      /* with srun, which must stay in the terminal's foreground */
    int64_t interrupted_at; /* by a single Ctrl-C, after which srun runs on */
    int hold;
    pid_t script;
} child = {.channel.fd = -1};

void child_name_self(char *host, size_t size, pid_t *pid)
{
    const char *node = getenv("SLURMD_NODENAME");

    *pid = getpid();
    if (node)
        text_copy(host, size, node);
    else if (gethostname(host, size) < 0)
        *host = '\0';
}

bool child_peer_lives(const char *host, pid_t pid)
{
    char own_host[HOST_SIZE];
    struct process_stat stat;
    pid_t own;

    child_name_self(own_host, sizeof own_host, &own);
    return strcmp(host, own_host) != 0 || (proc_read_stat(&stat, pid) && stat.state != 'Z');
}

static _Noreturn void become_srun(const struct parent *parent, pid_t own, int socket, int input)
{
    char number[16];

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != own)
        _exit(EXIT_FAILURE);
    /*
     * proctrack/pgid sends the job's SIGTERM to the script's whole group. srun would answer it by
     * killing the ranks, which have just been told to save.
     */
    if (!child.shares_group)
        setpgid(0, 0);
    if (input >= 0)
        dup2(input, STDIN_FILENO);
    fcntl(socket, F_SETFD, 0);
    snprintf(number, sizeof number, "%d", socket);
    setenv(RUN_VARIABLE, number, 1);
    sigprocmask(SIG_SETMASK, &child.first_mask, NULL);
    execv(parent->request.srun, child.words);
    log_line(LOG_ERROR, "cannot run '%.200s' again (%s); see that Slurm is still installed there",
             parent->request.srun, strerror(errno));
    _exit(EXIT_FAILURE);
}

void child_start(struct parent *parent)
{
    int input = input_begin_attempt(&child.input);
    int ends[2] = {-1, -1};
    struct buf frame = {0};
    pid_t own = getpid();
    pid_t srun = -1;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0)
        srun = fork();
    if (srun == 0)
        become_srun(parent, own, ends[1], input);
    if (srun < 0)
        log_line(LOG_ERROR, "cannot start srun (%s); raise 'ulimit -n -u'", strerror(errno));
    close(ends[1]);
    close(input);
    channel_close(&child.channel);
    child.channel.fd = ends[0];
    child.srun = srun;
    child.exit_code = EXIT_FAILURE;
    child.concluded_at = 0;
    parent->situation.is_running = true;
    parent->situation.srun_lives = srun > 0;
    message_put(&frame, &attempt_plan_message, &parent->plan);
    channel_send(&child.channel, &frame);
    parent->plan.signal = 0;
}

void child_interrupt(struct parent *parent)
{
    parent->situation.was_interrupted = true;
    if (parent->situation.srun_lives)
        kill(child.srun, SIGTERM);
}

void child_end_script(struct parent *parent)
{
    if (child.script == getpid())
        parent->situation.script_ended_at = clock_date();
    else if (!parent->situation.script_ended_at)
        kill(child.script, SIGKILL);
}

static void note_signal(struct situation *s)
{
    s->job_age = JOB_HAS_NEWS;
    if (!s->signalled_at)
        s->signalled_at = clock_date();
}

static bool take_signal(struct parent *parent, const struct signalfd_siginfo *signal)
{
    struct situation *s = &parent->situation;
    int number = (int)signal->ssi_signo;
    bool srun_has_it = signal->ssi_code == SI_KERNEL && child.shares_group;
    bool is_warning = number == SIGUSR1 || number == SIGUSR2;
    bool has_step = s->is_running && parent->attempt.step_id != NO_STEP && !parent->attempt.end;

    if (number == SIGCHLD || number == SIGPIPE)
        return false;
    if (number == SIGTERM) {
        if (!s->terminated_at)
            s->terminated_at = clock_date();
        note_signal(s);
        return true;
    }
    if (is_warning && !has_step) {
        s->was_warned = true;
        parent->plan.signal = (uint32_t)number;
        return true;
    }
    /* At one Ctrl-C srun only shows the tasks' states. */
    if (number == SIGINT && has_step && clock_now() - child.interrupted_at > INTERRUPT_MS)
        child.interrupted_at = clock_now();
    else if (!is_warning)
        s->was_interrupted = true;
    if (s->srun_lives && !srun_has_it)
        kill(child.srun, number);
    return true;
}

static void take_frame(struct parent *parent, const struct frame *frame)
{
    struct signalled signalled;

    if (frame_get_text(frame, FRAME_DETAILS)) {
        buf_truncate(&parent->details, 0);
        buf_puts(&parent->details, frame->body);
    }
    if (message_get(&parent->attempt, &attempt_message, frame) && parent->attempt.end)
        child.concluded_at = clock_now();
    if (message_get(&signalled, &signalled_message, frame)) {
        parent->situation.step_is_told_to_end = signalled.signal;
        note_signal(&parent->situation);
    }
}

/* A start-up can fail before srun has heard from all nodes, but we may know which it had. */
static void note_nodes(struct parent *parent)
{
    struct situation *s = &parent->situation;
    struct attempt *attempt = &parent->attempt;
    struct node_set nodes = {0};

    if (attempt->step_id == NO_STEP)
        return;
    s->node_count = attempt->node_count;
    node_set_add_list(&nodes, attempt->nodes);
    if (nodes.count == s->node_count || !parent->plan.nodes[0]) {
        node_set_free(&s->nodes);
        node_set_add_all(&s->nodes, &nodes);
    }
    job_add_nodes(&nodes, &s->job);
    if (nodes.count == s->node_count)
        node_set_add_all(&s->nodes, &nodes);
    node_set_copy_text(attempt->nodes, sizeof attempt->nodes, &s->nodes);
    node_set_free(&nodes);
}

static void end_attempt(struct parent *parent)
{
    struct situation *s = &parent->situation;

    input_end_attempt(&child.input);
    if (!parent->attempt.end)
        conclude_without_srun(&parent->attempt, child.exit_code);
    note_nodes(parent);
    questions_forget(&s->answers);
    s->is_running = false;
    s->last = &parent->attempt;
    s->job_age = JOB_HAS_NEWS;
    s->input_is_lost = child.input.is_lost;
    s->was_interrupted |= clock_now() - child.interrupted_at <= INTERRUPT_MS;
}

/* Handles what happens next, if that is within `milliseconds`. Returns whether it matters. */
static bool take_events(struct parent *parent, int milliseconds)
{
    enum { SIGNALS, HOLD, CHANNEL, INPUT };
    struct situation *s = &parent->situation;
    struct pollfd fds[] = {[SIGNALS] = {child.signals, POLLIN, 0},
                           [HOLD] = {s->script_ended_at ? -1 : child.hold, POLLIN, 0},
                           [CHANNEL] = {child.channel.fd, POLLIN, 0},
                           [INPUT] = input_poll(&child.input)};
    struct signalfd_siginfo signal;
    struct frame frame;
    bool has_news = false;
    int status;

    poll(fds, COUNT_OF(fds), milliseconds);
    while (read(child.signals, &signal, sizeof signal) == sizeof signal)
        has_news |= take_signal(parent, &signal);
    if (s->srun_lives && waitpid(child.srun, &status, WNOHANG) > 0) {
        s->srun_lives = false;
        child.exit_code = process_exit_code(status);
        has_news = true;
    }
    for (; channel_receive(&child.channel, &frame, 0); has_news = true)
        if (s->is_running)
            take_frame(parent, &frame);
    if (fds[HOLD].revents && hold_accept(&child.hold, &s->script_signal)) {
        s->script_ended_at = clock_date();
        note_signal(s);
        has_news = true;
    }
    if (fds[INPUT].revents)
        input_work(&child.input);
    bool has_concluded = child.concluded_at && clock_now() - child.concluded_at >= EXIT_MS;
    if (s->is_running && (!s->srun_lives || has_concluded)) {
        end_attempt(parent);
        has_news = true;
    }
    return has_news;
}

void child_pause(struct parent *parent, int milliseconds)
{
    int64_t deadline = clock_now() + milliseconds;

    do {
        int64_t left = deadline > clock_now() ? deadline - clock_now() : 0;
        bool awaits_exit = parent->situation.is_running && child.concluded_at;
        if (take_events(parent, (int)(awaits_exit && left > EXIT_MS ? EXIT_MS : left)))
            return;
    } while (clock_now() < deadline);
}

bool child_stay_for_script(struct parent *parent)
{
    uint32_t unused;

    if (!parent->situation.is_in_script || parent->situation.script_ended_at)
        return false;
    int hold = hold_open_last();
    /* An earlier run of the script has left such a process already. */
    if (hold < 0)
        return true;
    pid_t keeper = fork();
    if (keeper != 0) {
        close(hold);
        return keeper > 0;
    }
    setpgid(0, 0);
    /* A pipe that srun wrote to must see its end now. */
    process_detach(&hold, 1);
    for (bool has_ended = false; !has_ended;) {
        if (poll(&(struct pollfd){hold, POLLIN, 0}, 1, SCRIPT_POLL_MS) > 0)
            has_ended = hold_accept(&hold, &unused);
        else
            has_ended = kill(child.script, 0) < 0;
    }
    finish_job(parent);
    _exit(EXIT_SUCCESS);
}

static bool read_request(struct run_request *request, const char *descriptor)
{
    struct buf bytes = {0};
    struct frame frame;
    uint32_t fd;

    if (!text_to_u32(descriptor, 0, INT32_MAX, &fd))
        return false;
    file_read_kernel(&bytes, "/proc/self/fd/%u", fd);
    close((int)fd);
    bool is_read = frame_find(&frame, bytes.data, bytes.len, bytes.len) > 0 &&
                   helper_get(request, sizeof *request, &frame, FRAME_RUN_REQUEST);
    buf_free(&bytes);
    return is_read;
}

static void take_over_signals(void)
{
    static const int numbers[] = {SIGTERM, SIGINT,  SIGHUP,  SIGQUIT,
                                  SIGUSR1, SIGUSR2, SIGCHLD, SIGPIPE};
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &set, &child.first_mask);
    child.signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    child.shares_group = terminal >= 0;
    if (terminal >= 0)
        close(terminal);
}

static void find_script(struct parent *parent)
{
    uint32_t job_id = parent->request.job_id;
    uint32_t script = 0;
    uint32_t step;
    /* From release 26.05 on, a batch script has this variable too, with a negative number. */
    bool is_in_step = text_to_u32(getenv("SLURM_STEP_ID"), 0, UINT32_MAX, &step);

    child.hold = hold_open();
    parent->situation.is_in_script = child.hold >= 0 && !is_in_step &&
                                     text_to_u32(getenv("SLURM_JOB_ID"), job_id, job_id, &job_id) &&
                                     text_to_u32(getenv("SLURM_TASK_PID"), 1, INT32_MAX, &script);
    child.script = (pid_t)script;
    job_output_find(child.script);
}

int parent_main(int count, char **words)
{
    static struct parent parent;
    struct buf line = {0};

    if (count < 2 || !read_request(&parent.request, words[0])) {
        log_line(LOG_ERROR, "'attempts' is for srun's own use; write srun --idr-torch=restarts=N");
        return EXIT_FAILURE;
    }
    child.words = words + 1;
    for (int i = 1; i < count; i++)
        buf_add(&line, words[i], strlen(words[i]) + 1);
    parent.run.line = text_hash(buf_text(&line), line.len);
    parent.run.command = text_hash(parent.request.command, strlen(parent.request.command));
    buf_free(&line);
    log_set_levels(parent.request.settings.quiet, false);
    take_over_signals();
    find_script(&parent);
    parent.attempt.job_id = parent.request.job_id;
    TEXT_COPY(parent.attempt.command, parent.request.command);
    labels_read(&parent.attempt, &parent.request.settings);
    input_init(&child.input, parent.request.reads_input);
    return parent_run(&parent);
}
