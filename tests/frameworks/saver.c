/* saver.py, in another language. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

static void count(int number)
{
    (void)number;
    signals++;
}

static int write_count(const char *name)
{
    FILE *file = fopen(name, "we");

    return !file || fprintf(file, "%d\n", (int)signals) < 0 || fclose(file) != 0;
}

int main(void)
{
    const char *row = getenv("ROW");

    signal(SIGUSR1, count);
    signal(SIGTERM, count);
    if (!row || chdir(row) < 0 || write_count("up.c"))
        return EXIT_FAILURE;
    while (!signals)
        poll(NULL, 0, 50);
    poll(NULL, 0, 1500);
    return write_count("saved.c");
}
