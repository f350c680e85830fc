/* The least that any supervisor costs: each task forks, and the parent only waits. */
#include <sys/wait.h>
#include <unistd.h>

#include <slurm/spank.h>

SPANK_PLUGIN(fork, 1)

int slurm_spank_task_init(spank_t spank, int ac, char **argv)
{
    pid_t program = fork();
    int status = 0;

    (void)spank;
    (void)ac;
    (void)argv;
    if (program > 0)
        _exit(waitpid(program, &status, 0) < 0 || status);
    return program;
}
