/* The file in which a run waits out a requeue. Each srun line of a job has its own. */
#ifndef IDR_RUN_STATE_FILE_H
#define IDR_RUN_STATE_FILE_H

#include "run/run.h"

struct state_file {
    char folder[PATH_MAX];
    char job[LABEL_SIZE + 16]; /* "CLUSTER.JOB", since several clusters may share one home */
    char path[PATH_MAX + 2 * LABEL_SIZE];
    int lock; /* open for as long as the file is ours, or -1 */
};

/* `words` is srun's command line, and ends with NULL. */
void state_file_locate(struct state_file *file, uint32_t job_id, char *const *words);

enum state_news { STATE_IS_MISSING, STATE_IS_READ, STATE_IS_DAMAGED };

/* Also takes over the count file of release 1.2.0. A damaged file leaves `run` empty. */
enum state_news state_file_load(struct state_file *file, struct run *run);

int state_file_save(struct state_file *file, const struct run *run, struct error *err);
void state_file_remove(struct state_file *file);

/* The file's bytes. Reading returns false unless they are whole. */
void state_encode(struct buf *out, const struct run *run);
bool state_decode(struct run *run, const char *bytes, size_t len);

#endif
