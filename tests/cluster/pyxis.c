/*
 * Stands in for pyxis, which nobody packages. With --container-image=FOLDER, a task gets what pyxis
 * and enroot give it: a user, a mount and a cgroup namespace, that folder as its root, and the
 * image's PATH. With --container-remap-root it is root in there. A node's first task also has a
 * zombie "sh" as its first child.
 */
#include <limits.h>
#include <sched.h>
#include <slurm/spank.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hooks.h"

SPANK_PLUGIN(pyxis, 1)

enum { IMAGE, REMAP_ROOT };

static char image[PATH_MAX / 2];
static bool remaps_root;

static int take_option(int option, const char *value, int is_remote)
{
    (void)is_remote;
    if (option == IMAGE)
        snprintf(image, sizeof image, "%s", value);
    remaps_root |= option == REMAP_ROOT;
    return 0;
}

int slurm_spank_init(spank_t spank, int ac, char **argv)
{
    static char names[][24] = {"container-image", "container-remap-root", "FOLDER", ""};
    static struct spank_option options[] = {{names[0], names[2], names[3], 1, IMAGE, take_option},
                                            {names[1], NULL, names[3], 0, REMAP_ROOT, take_option}};

    (void)ac;
    (void)argv;
    return spank_option_register(spank, &options[0]) || spank_option_register(spank, &options[1]);
}

static bool write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");

    return file && fputs(text, file) >= 0 && fclose(file) == 0;
}

static void leave_zombie(void)
{
    pid_t child = fork();
    siginfo_t end;

    if (child == 0)
        _exit(prctl(PR_SET_NAME, "sh"));
    waitid(P_PID, (id_t)child, &end, WEXITED | WNOWAIT);
}

/* An image gets the host's folders for which it has a mount point. */
static bool enter_image(void)
{
    static const char *const folders[] = {"/usr", "/proc", "/dev", "/etc"};
    char path[PATH_MAX];
    char user[32];
    char group[32];

    snprintf(user, sizeof user, "%u %u 1", remaps_root ? 0 : getuid(), getuid());
    snprintf(group, sizeof group, "%u %u 1", remaps_root ? 0 : getgid(), getgid());
    prctl(PR_SET_DUMPABLE, 1);
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWCGROUP) < 0 ||
        !write_file("/proc/self/setgroups", "deny") || !write_file("/proc/self/uid_map", user) ||
        !write_file("/proc/self/gid_map", group) ||
        mount(image, image, NULL, MS_BIND | MS_REC, NULL) < 0)
        return false;
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        snprintf(path, sizeof path, "%s%s", image, folders[i]);
        mount(folders[i], path, NULL, MS_BIND | MS_REC, NULL);
    }
    return chdir(image) == 0 && syscall(SYS_pivot_root, ".", ".") == 0 &&
           umount2(".", MNT_DETACH) == 0 && chdir("/") == 0;
}

int slurm_spank_task_init(spank_t spank, int ac, char **argv)
{
    int local_rank = 0;

    (void)ac;
    (void)argv;
    if (!image[0])
        return 0;
    spank_get_item(spank, S_TASK_ID, &local_rank);
    if (local_rank == 0)
        leave_zombie();
    if (!enter_image()) {
        slurm_error("pyxis: couldn't start container");
        return -1;
    }
    spank_setenv(spank, "PATH", "/bin", 1);
    return 0;
}
