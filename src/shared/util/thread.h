/* Threads inside a program that is not ours. */
#ifndef IDR_UTIL_THREAD_H
#define IDR_UTIL_THREAD_H

#include <pthread.h>

/* The thread takes no signal, and has a small stack whatever `ulimit -s` says. -1 and errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *arg);

#endif
