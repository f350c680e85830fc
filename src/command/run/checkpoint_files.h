/* A look at the matches of checkpoint=. It reads names, sizes and times, and opens no file. */
#ifndef IDR_RUN_CHECKPOINT_FILES_H
#define IDR_RUN_CHECKPOINT_FILES_H

#include "run/checkpoints.h"

/*
 * `pattern` begins with "/" or "./". Replaces `all` with what a child finds within that time, or
 * else returns false. What `all` has already is not measured again if it is old and unchanged,
 * unless the look `is_thorough`.
 */
bool checkpoint_files_look(struct checkpoints *all, const char *pattern, bool is_thorough,
                           int milliseconds);

#endif
