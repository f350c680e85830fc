/* A program with no handler that saves now and then, and its checkpoints as a look finds them. */
#include <stdio.h>

#include "run/checkpoint_files.h"
#include "world.h"

/* The linker chooses these names. NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */

#define WHOLE_BYTES 1000000U
#define WRITE_SECONDS 8

static bool is_whole(const struct saved *save)
{
    return save->bytes == WHOLE_BYTES;
}

static struct saved *find_newest(struct line *line)
{
    return &line->saves[(line->save_count - 1) % SAVES_KEPT];
}

static size_t count_kept(const struct line *line)
{
    size_t kept = line->keeps_one_save ? 1 : SAVES_KEPT;

    return line->save_count < kept ? line->save_count : kept;
}

bool __wrap_checkpoint_files_look(struct checkpoints *all, const char *pattern, bool is_thorough,
                                  int limit);
bool __wrap_checkpoint_files_look(struct checkpoints *all, const char *pattern, bool is_thorough,
                                  int limit)
{
    const struct line *line = world.current;

    (void)pattern;
    (void)is_thorough;
    (void)limit;
    if (!draw(30))
        return false;
    all->count = count_kept(line);
    for (size_t i = 0; i < all->count; i++) {
        size_t number = line->save_count - 1 - i;
        const struct saved *save = &line->saves[number % SAVES_KEPT];
        snprintf(all->items[i].path, sizeof all->items[i].path, "%zu",
                 line->keeps_one_save ? 0 : number);
        all->items[i].written_at = save->written_at;
        all->items[i].bytes = save->bytes;
        all->items[i].files = 1;
    }
    return true;
}

bool saves_resume(struct line *line)
{
    const struct saved *given = NULL;
    bool has_whole = false;

    for (size_t i = 0; i < count_kept(line); i++) {
        const struct saved *save = &line->saves[(line->save_count - 1 - i) % SAVES_KEPT];
        has_whole |= is_whole(save);
        if (save->written_at == line->controller.run.given_at)
            given = save;
    }
    if (!given && has_whole)
        violate("no attempt starts from nothing beside a whole checkpoint");
    seen.resumed += given != NULL;
    line->work_left = given ? given->work_left : line->work;
    line->next_save = today() + line->save_interval;
    line->is_writing = false;
    return !given || is_whole(given);
}

void saves_tick(struct line *line)
{
    if (!line->is_writing && today() >= line->next_save) {
        line->save_count++;
        line->is_writing = true;
        *find_newest(line) = (struct saved){
            .work_left = line->work_left - (today() - line->controller.step.attempt.start)};
    }
    if (!line->is_writing)
        return;
    struct saved *save = find_newest(line);
    int64_t seconds = today() - line->next_save;
    save->written_at = world.now;
    save->bytes = seconds >= WRITE_SECONDS
                      ? WHOLE_BYTES
                      : 1 + (uint64_t)seconds * WHOLE_BYTES / (2 * WRITE_SECONDS);
    line->is_writing = !is_whole(save);
    if (!line->is_writing)
        line->next_save += line->save_interval;
}

void saves_check_leaving(struct line *line)
{
    if (line->is_writing)
        violate("leaving early never cuts a save");
    seen.left_early++;
    seen.seconds_repeated += (unsigned)((world.now - find_newest(line)->written_at) / 1000);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */
