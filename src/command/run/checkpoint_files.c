#include "run/checkpoint_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/subprocess.h"
#include "util/clock.h"
#include "util/text.h"

/* A folder's own time changes when it is pruned, so a few of its files must tell its age. */
#define SAMPLE_FILES 5U
#define DEPTH_MAX 8U
#define SETTLED_MS 120000

struct look {
    const char *pattern;
    const struct checkpoints *known; /* or NULL */
};

struct walk {
    uint32_t limit; /* of files */
    uint32_t files;
    uint64_t bytes;
    int64_t newest;
    int64_t sample[SAMPLE_FILES];
};

struct match {
    const char *path;
    struct stat stat;
    int64_t age_mark; /* by which the matches are ranked */
    bool is_temporary;
};

/* What has been pruned, or is closed to us, is simply not there. Any other error is no answer. */
static int check_error(const char *path, int error)
{
    (void)path;
    if (error != ENOENT && error != ENOTDIR && error != EACCES && error != ELOOP &&
        error != ENAMETOOLONG)
        _exit(EXIT_FAILURE);
    return 0;
}

static int64_t find_time(const struct stat *file)
{
    return (int64_t)file->st_mtim.tv_sec * 1000 + file->st_mtim.tv_nsec / 1000000;
}

/* Links to folders are followed only at the top. NOLINTNEXTLINE(misc-no-recursion) */
static void walk_into(struct walk *walk, int folder, const char *name, unsigned depth)
{
    struct stat file;

    if (fstatat(folder, name, &file, 0) < 0) {
        check_error(name, errno);
        return;
    }
    if (S_ISREG(file.st_mode)) {
        if (walk->files < SAMPLE_FILES)
            walk->sample[walk->files] = find_time(&file);
        if (find_time(&file) > walk->newest)
            walk->newest = find_time(&file);
        walk->files++;
        walk->bytes += (uint64_t)file.st_size;
    }
    if (!S_ISDIR(file.st_mode) || depth == DEPTH_MAX)
        return;
    int fd = openat(folder, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (depth ? O_NOFOLLOW : 0));
    DIR *list = fd >= 0 ? fdopendir(fd) : NULL;
    if (!list) {
        check_error(name, errno);
        return;
    }
    for (const struct dirent *entry; walk->files < walk->limit && (entry = readdir(list));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            walk_into(walk, dirfd(list), entry->d_name, depth + 1);
    closedir(list);
}

static int by_value(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Such as "last.pt.tmp", "tmp-checkpoint-500" and "100.orbax-checkpoint-tmp-3". */
static bool has_temporary_name(const char *path)
{
    char name[PATH_MAX];
    char *rest = name;

    TEXT_COPY(name, path);
    while (*name && name[strlen(name) - 1] == '/')
        name[strlen(name) - 1] = '\0';
    rest += text_base_name(name) - name;
    text_lower(rest);
    const char *ending = text_or_empty(strrchr(rest, '.'));
    bool is_temporary = text_is_one_of(ending, ".temp .part .lock");
    while (rest && !is_temporary)
        is_temporary =
            text_is_one_of(strsep(&rest, "._-" TEXT_DIGITS), "tmp partial incomplete unfinished");
    return is_temporary;
}

/*
 * A match's age is the median of a few of its files, since somebody may add a file to an old
 * checkpoint. Returns false if it has no file.
 */
static bool read_match(struct match *match, const char *path)
{
    struct walk walk = {.limit = SAMPLE_FILES};

    *match = (struct match){.path = path, .is_temporary = has_temporary_name(path)};
    walk_into(&walk, AT_FDCWD, path, 0);
    if (!walk.files || stat(path, &match->stat) < 0)
        return false;
    qsort(walk.sample, walk.files, sizeof *walk.sample, by_value);
    match->age_mark = walk.sample[(walk.files - 1) / 2];
    return true;
}

/* A copy may have given them all one time, and then the higher number is the later one. */
static int newest_first(const void *a, const void *b)
{
    const struct match *left = a;
    const struct match *right = b;

    if (left->is_temporary != right->is_temporary)
        return left->is_temporary - right->is_temporary;
    if (left->age_mark != right->age_mark)
        return by_value(&right->age_mark, &left->age_mark);
    return strverscmp(right->path, left->path);
}

/* "last.pt" is often a link to another match. */
static bool is_second_name(const struct match *matches, const struct match *match)
{
    for (const struct match *at = matches; at < match; at++)
        if (at->stat.st_ino == match->stat.st_ino && at->stat.st_dev == match->stat.st_dev)
            return true;
    return false;
}

static void measure(struct checkpoint *checkpoint, const struct match *match,
                    const struct checkpoints *known)
{
    struct walk walk = {.limit = UINT32_MAX};
    char folder[PATH_MAX] = "";

    bool is_relative = *match->path != '/' && getcwd(folder, sizeof folder);
    int len = snprintf(checkpoint->path, sizeof checkpoint->path, "%s%s", folder,
                       match->path + is_relative);
    if (len >= PATH_MAX)
        TEXT_COPY(checkpoint->path, match->path);
    for (size_t i = 0; known && i < known->count; i++) {
        const struct checkpoint *old = &known->items[i];
        bool is_untouched = match->age_mark <= old->written_at &&
                            find_time(&match->stat) <= old->written_at + SETTLED_MS;
        if (is_untouched && old->written_at + SETTLED_MS < known->measured_at &&
            strcmp(old->path, checkpoint->path) == 0) {
            *checkpoint = *old;
            return;
        }
    }
    walk_into(&walk, AT_FDCWD, match->path, 0);
    checkpoint->written_at = walk.newest;
    checkpoint->bytes = walk.bytes;
    checkpoint->files = walk.files;
}

static int run_look(const void *arg)
{
    static struct checkpoints all;
    const struct look *look = arg;
    size_t count = 0;
    glob_t found = {0};

    int code = glob(look->pattern, GLOB_NOSORT, check_error, &found);
    struct match *matches = calloc(found.gl_pathc + 1, sizeof *matches);
    all = (struct checkpoints){.measured_at = clock_date_ms()};
    for (size_t i = 0; matches && i < found.gl_pathc; i++)
        count += read_match(&matches[count], found.gl_pathv[i]);
    if (count)
        qsort(matches, count, sizeof *matches, newest_first);
    for (size_t i = 0; i < count && all.count < CHECKPOINTS_KEPT &&
                       matches[i].is_temporary == matches->is_temporary;
         i++) {
        struct checkpoint *next = &all.items[all.count];
        if (is_second_name(matches, &matches[i]))
            continue;
        measure(next, &matches[i], look->known);
        /*
         * The policy tells checkpoints apart by their dates, so each is older than the one before.
         */
        if (all.count && next->written_at >= next[-1].written_at)
            next->written_at = next[-1].written_at - 1;
        all.count += next->files != 0;
    }
    bool is_whole = matches && (code == 0 || code == GLOB_NOMATCH) &&
                    write(STDOUT_FILENO, &all, sizeof all) == sizeof all;
    free(matches);
    globfree(&found);
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}

bool checkpoint_files_look(struct checkpoints *all, const char *pattern, bool is_thorough,
                           int milliseconds)
{
    struct buf bytes = {0};
    int code = subprocess_call(&bytes, run_look, &(struct look){pattern, is_thorough ? NULL : all},
                               milliseconds);
    bool has_answer = code == EXIT_SUCCESS && bytes.len == sizeof *all;

    if (has_answer)
        memcpy(all, bytes.data, sizeof *all);
    buf_free(&bytes);
    return has_answer;
}
