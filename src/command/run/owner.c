#include "run/owner.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/proc.h"
#include "util/text.h"

struct owner owner_find_self(void)
{
    struct owner self = {.pid = getpid()};
    const char *node = getenv("SLURMD_NODENAME");

    if (node)
        TEXT_COPY(self.host, node);
    else
        gethostname(self.host, sizeof self.host - 1);
    return self;
}

bool owner_lives(pid_t pid)
{
    struct process_stat stat;

    return proc_read_stat(&stat, pid) && stat.state != 'Z';
}
