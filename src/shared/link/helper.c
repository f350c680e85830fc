#include "link/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"

#define STACK_BYTES (64 * KIB)

void helper_put(struct buf *out, enum frame_type type, const void *message, size_t size,
                char *const *env)
{
    size_t begun = frame_begin(out, type);

    buf_add(out, message, size);
    for (; env && *env; env++)
        buf_add(out, *env, strlen(*env) + 1);
    frame_end(out, begun);
}

bool helper_get(void *message, size_t size, struct frame *frame, enum frame_type type)
{
    if (frame->type != (int)type || frame->len < size)
        return false;
    memcpy(message, frame->body, size);
    frame->body += size;
    frame->len -= size;
    return true;
}

/* A stack reader may be installed in the image alone, so a helper keeps the right to go back. */
static void keep_chroot_across_exec(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

    if (syscall(SYS_capget, &header, sets) < 0)
        return;
    sets->inheritable |= CAP_TO_MASK(CAP_SYS_CHROOT);
    if (syscall(SYS_capset, &header, sets) == 0)
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SYS_CHROOT, 0, 0);
}

bool helper_is_in_image(int root)
{
    struct stat host;
    struct stat own;

    if (root < 0 || fstat(root, &host) < 0 || stat("/", &own) < 0)
        return false;
    return host.st_dev != own.st_dev || host.st_ino != own.st_ino;
}

/*
 * A container's image has neither our command nor its libraries, and a node's health is the host's.
 * pyxis enters an image as the user, in a user namespace, and a task has the right to change its
 * root there until its exec. A task that root has confined has no such right, so this fails for it.
 */
static int return_to_host(int root)
{
    char folder[PATH_MAX];

    if (!helper_is_in_image(root))
        return 0;
    if (!getcwd(folder, sizeof folder))
        folder[0] = '\0';
    if (fchdir(root) < 0 || chroot(".") < 0)
        return -1;
    keep_chroot_across_exec();
    if (chdir(folder) < 0)
        return chdir("/");
    return 0;
}

void helper_become(const char *role, int socket, int root)
{
    if (return_to_host(root) < 0 || dup2(socket, STDIN_FILENO) < 0)
        return;
    fcntl(STDIN_FILENO, F_SETFD, 0);
    execle(COMMAND_PATH, "idr-torch", "helper", role, PACKAGE_VERSION, NULL, (char *[]){NULL});
}

bool helper_await(struct channel *channel)
{
    struct stopwatch waited = stopwatch_start();
    struct frame frame;

    while (channel->fd >= 0 && stopwatch_read(&waited) < HELPER_START_MS)
        if (channel_receive(channel, &frame, clock_now() + STOPWATCH_GAP_MS))
            return frame.type == FRAME_READY;
    return false;
}

struct start {
    const char *role;
    int socket;
    int root;
    int cause;
};

/* This shares our memory, and we sleep until its exec. */
static int start_child(void *arg)
{
    struct start *start = arg;

    /* What another release prints about our arguments would mean nothing to the user. */
    fcntl(STDOUT_FILENO, F_SETFD, FD_CLOEXEC);
    fcntl(STDERR_FILENO, F_SETFD, FD_CLOEXEC);
    helper_become(start->role, start->socket, start->root);
    start->cause = errno;
    _exit(1);
}

pid_t helper_start(struct channel *channel, const char *role, struct helper_place place,
                   struct error *err)
{
    static _Alignas(16) char stack[STACK_BYTES];
    int flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
    int ends[2];
    sigset_t all;
    sigset_t before;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, "watch cannot start (%s); raise 'ulimit -n'", strerror(errno));
    if (place.sibling)
        flags |= CLONE_PARENT | CLONE_PARENT_SETTID;
    struct start start = {role, ends[1], place.root, 0};
    /* A helper keeps this mask, so that Slurm's signals never end it. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t child = clone(start_child, stack + sizeof stack, flags, &start, place.sibling);
    int cause = child < 0 ? errno : start.cause;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    *channel = (struct channel){.fd = ends[0]};
    if (!cause && helper_await(channel))
        return child;
    channel_close(channel);
    if (child < 0)
        return error_set(err, "watch cannot start (%s); raise 'ulimit -u'", strerror(cause));
    kill(child, SIGKILL);
    if (cause == EPERM)
        return error_set(err, "watch needs the host's " COMMAND_PATH ", and another plugin has "
                              "confined the task; use watch=off");
    if (cause)
        return error_set(err,
                         "watch needs " COMMAND_PATH " (%s); ask an admin to install it on this "
                         "host, or use watch=off",
                         strerror(cause));
    return error_set(
        err, "watch needs " COMMAND_PATH ", which does not answer as release " PACKAGE_VERSION
             "; ask an admin to install it together with the plugin, or use watch=off");
}
