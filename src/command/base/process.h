/* Exit codes, and this process's descriptors. */
#ifndef IDR_BASE_PROCESS_H
#define IDR_BASE_PROCESS_H

#include <sys/types.h>

#include "util/buf.h"

/* From what waitpid() gives, as a shell would show it. */
int process_exit_code(int status);

/* Each closes every descriptor but these: the first at once, and the second at the next exec. */
void process_close_others(const int *kept, size_t count);
void process_close_on_exec(const int *kept, size_t count);

/* For a helper that stays behind: closes all but these, and reopens its streams on /dev/null. */
void process_detach(const int *kept, size_t count);

#endif
