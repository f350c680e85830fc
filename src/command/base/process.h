/* Exit codes, and this process's descriptors. */
#ifndef IDR_BASE_PROCESS_H
#define IDR_BASE_PROCESS_H

#include <sys/types.h>

#include "util/buf.h"

/* From what waitpid() gives, as a shell would show it. */
int process_exit_code(int status);

/* Closes every descriptor but these. */
void process_close_others(const int *kept, size_t count);

/* For a helper that stays behind: closes all but these, and reopens its streams on /dev/null. */
void process_detach(const int *kept, size_t count);

#endif
