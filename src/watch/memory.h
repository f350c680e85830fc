/* Whether the kernel has killed for memory. The victim only sees signal 9. */
#ifndef IDR_WATCH_MEMORY_H
#define IDR_WATCH_MEMORY_H

/* The count of such kills in this process's memory cgroup, or 0. */
unsigned long memory_count_kills(void);

#endif
