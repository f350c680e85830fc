/*
 * A frame is a type byte, a 32-bit length and a body. Numbers are big-endian.
 *
 *   node:  HELLO, then CHECKIN or FAILURE, and LIST whenever asked
 *   srun:  ASK_LIST now and then, and at last ORDER and ANSWER, or else REFUSAL
 *   check: srun PROBE, node PROBED, once or twice; then STOP_PROBES to the master, which echoes it
 *   watch: see src/command/watch/frames.h
 *
 * A reader skips the frames that it does not know. HELLO, FAILURE and REFUSAL never change, so that
 * any two releases can tell the user that they do not work together.
 */
#ifndef IDR_PROTO_FRAME_H
#define IDR_PROTO_FRAME_H

#include "util/buf.h"
#include "util/limits.h"

#define FRAME_HEADER_SIZE 5U
#define FRAME_HELLO_MAX ((size_t)512)
#define FRAME_BODY_MAX (512 * KIB)

enum frame_type {
    FRAME_HELLO = 'H',
    FRAME_CHECKIN = 'C',
    FRAME_FAILURE = 'F',
    FRAME_LIST = 'L',
    FRAME_ASK_LIST = '?',
    FRAME_ANSWER = 'A',
    FRAME_REFUSAL = 'R',
    FRAME_PROBE = 'P',
    FRAME_PROBED = 'p',
    FRAME_STOP_PROBES = 'S',
    FRAME_ORDER = 'O',
    FRAME_ACTIVE = 'a',
    FRAME_IDLE = 'i',
    FRAME_LOOK = 'l',
    FRAME_PROGRESS = 'g',
    FRAME_TRAINING = 't',
    FRAME_ENDED = 'e',
    FRAME_ASK_STACKS = 'K',
    FRAME_STACKS = 'k',
    FRAME_TERMINATE = 'T',
    FRAME_TASK_EXIT = 'x',
    FRAME_SIGNALLED = 's',
    FRAME_ASK_HANDLERS = 'M',
    FRAME_HANDLERS = 'm',
    FRAME_ASK_HEALTH = 'W',
    FRAME_HEALTH = 'w',
    FRAME_HEALTH_RULING = 'V', /* the fault that counts against the node, or "" */
    FRAME_KILL = 'X',
    /* Between srun and the controller of a run; see attempt.h. */
    FRAME_RUN_REQUEST = 'q',
    FRAME_ATTEMPT_PLAN = 'N',
    /* To a hold; see link/hold.h. */
    FRAME_SCRIPT_ENDED = 'Z',
    FRAME_LINE_ENDED = 'z',
    FRAME_USERS_ORDER = 'U',
    /* Between the plugin and a helper; see link/helper.h. */
    FRAME_READY = 'r',
    FRAME_BRIEF = 'B',
    FRAME_STREAMS = 'o',
    FRAME_WATCH = 'G',
    FRAME_NODE = 'D',
    FRAME_END = 'E',
    /* To the worker that keeps a job's journal; see src/command/run/journal_access.h. */
    FRAME_JOURNAL_LOCK = '[',
    FRAME_JOURNAL_REPLACE = '=',
    FRAME_JOURNAL_REMOVE = '-',
    FRAME_JOURNAL_UNLOCK = ']',
};

struct frame {
    int type;
    const char *body;
    size_t len;
};

/* Finds the first frame. Returns its whole size, 0 if more must come, or -1 past `limit`. */
long frame_find(struct frame *frame, const char *bytes, size_t len, size_t limit);

/* Append the body between these two. */
size_t frame_begin(struct buf *out, enum frame_type type);
void frame_end(struct buf *out, size_t begun);

/* A frame whose body is one string. Reading gives NULL for another type or a malformed body. */
void frame_put_text(struct buf *out, enum frame_type type, const char *text);
const char *frame_get_text(const struct frame *frame, enum frame_type type);

#endif
