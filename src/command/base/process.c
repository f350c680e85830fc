#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "util/text.h"

int process_exit_code(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    return 128 + WTERMSIG(status);
}

/* close_range() is too new for the systems that we support. */
void process_close_others(const int *kept, size_t count)
{
    struct buf status = {0};
    uint64_t limit = text_number_after(proc_read(&status, getpid(), "status"), "FDSize:");

    buf_free(&status);
    for (int fd = 0; (uint64_t)fd < (limit ? limit : FD_SETSIZE); fd++) {
        bool keep = false;
        for (size_t i = 0; i < count; i++)
            keep |= kept[i] == fd;
        if (!keep)
            close(fd);
    }
}

void process_detach(const int *kept, size_t count)
{
    process_close_others(kept, count);
    for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;)
        fd = open("/dev/null", O_RDWR);
}
