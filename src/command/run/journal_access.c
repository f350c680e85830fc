#include "run/journal_access.h"

#include <errno.h>
#include <string.h>

#include "link/helper.h"

#define BRIEF_MS 2000
#define LONG_MS 20000

/* The worker's end */

static void append(struct journal_file *file, const char *unwritten)
{
    const char *after_heading = strchr(unwritten, '\n');

    if (after_heading)
        journal_file_append(file, file->offset ? after_heading + 1 : unwritten);
}

static void serve(void *state, const struct frame *request, struct buf *answer)
{
    struct journal_file *file = state;
    const char *lines = frame_get_text(request, request->type);

    if (request->type == FRAME_JOURNAL_LOCK) {
        struct buf news = {0};
        journal_file_lock(file, &news);
        append(file, lines);
        size_t begun = frame_begin(answer, FRAME_JOURNAL_LOCK);
        buf_add(answer, &file->state, sizeof file->state);
        buf_add(answer, buf_text(&news), news.len);
        frame_end(answer, begun);
        buf_free(&news);
    } else if (request->type == FRAME_JOURNAL_REPLACE) {
        journal_file_replace(file, lines);
    } else if (request->type == FRAME_JOURNAL_REMOVE) {
        journal_file_remove(file);
    } else {
        append(file, lines);
        journal_file_unlock(file);
    }
}

/* The run's end */

static void send_request(struct journal_access *access, enum frame_type type, const char *lines)
{
    struct buf request = {0};

    frame_put_text(&request, type, lines);
    worker_send(&access->worker, &request);
}

static void send_unwritten(struct journal_access *access, enum frame_type type)
{
    send_request(access, type, buf_text(&access->unwritten));
    buf_free(&access->unwritten);
}

static bool take_answer(struct journal_access *access, struct buf *lines, int milliseconds)
{
    bool was_replaced = access->state.was_replaced;
    struct frame answer;

    if (!worker_receive(&access->worker, &answer, milliseconds) ||
        !helper_get(&access->state, sizeof access->state, &answer, FRAME_JOURNAL_LOCK))
        return false;
    if (access->state.was_replaced)
        buf_free(lines);
    access->state.was_replaced |= was_replaced;
    buf_add(lines, answer.body, answer.len);
    return true;
}

void journal_access_open(struct journal_access *access, const char *cluster, uint32_t job_id)
{
    *access = (struct journal_access){0};
    journal_file_locate(&access->file, cluster, job_id);
    if (!worker_start(&access->worker, serve, &access->file))
        access->state.error = errno;
}

bool journal_access_lock(struct journal_access *access, struct buf *lines, enum journal_wait wait)
{
    bool is_long = wait == JOURNAL_WAIT_LONG;

    access->state.was_replaced = false;
    /* A late answer is about a lock that we have given back since, so we ask again after it. */
    if (!access->is_late || take_answer(access, lines, is_long ? LONG_MS : 0)) {
        send_unwritten(access, FRAME_JOURNAL_LOCK);
        access->has_asked = true;
        access->is_late = !take_answer(access, lines, is_long ? LONG_MS : BRIEF_MS);
    }
    if (access->is_late && is_long)
        worker_stop(&access->worker, 0);
    if (access->worker.lives)
        return !access->is_late;
    access->is_late = false;
    if (!access->state.error)
        access->state.error = ETIMEDOUT;
    return false;
}

void journal_access_replace(struct journal_access *access, const char *lines)
{
    send_request(access, FRAME_JOURNAL_REPLACE, lines);
}

void journal_access_remove(struct journal_access *access)
{
    send_request(access, FRAME_JOURNAL_REMOVE, "");
}

void journal_access_unlock(struct journal_access *access)
{
    if (access->has_asked)
        send_unwritten(access, FRAME_JOURNAL_UNLOCK);
    access->has_asked = false;
}

void journal_access_close(struct journal_access *access)
{
    journal_access_unlock(access);
    if (access->unwritten.len) {
        send_unwritten(access, FRAME_JOURNAL_LOCK);
        send_request(access, FRAME_JOURNAL_UNLOCK, "");
    }
    worker_stop(&access->worker, LONG_MS);
}
