#include "run/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/limits.h"

#define KEPT_MAX (64 * KIB * KIB)

void input_init(struct input *input, bool is_read)
{
    struct stat file;

    *input = (struct input){.offset = -1, .to_srun = -1};
    if (!is_read || fstat(STDIN_FILENO, &file) < 0)
        return;
    input->is_pipe = S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode);
    if (S_ISREG(file.st_mode))
        input->offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
}

void input_end_attempt(struct input *input)
{
    if (input->to_srun >= 0)
        close(input->to_srun);
    input->to_srun = -1;
}

int input_begin_attempt(struct input *input)
{
    int ends[2];

    if (input->offset >= 0)
        lseek(STDIN_FILENO, input->offset, SEEK_SET);
    if (!input->is_pipe)
        return -1;
    if (pipe2(ends, O_CLOEXEC) < 0) {
        input->is_lost = true;
        return -1;
    }
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    input->to_srun = ends[1];
    input->sent = 0;
    return ends[0];
}

struct pollfd input_poll(const struct input *input)
{
    if (input->to_srun < 0 || input->sent < input->kept.len || input->has_ended)
        return (struct pollfd){input->to_srun, POLLOUT, 0};
    return (struct pollfd){STDIN_FILENO, POLLIN, 0};
}

static void read_more(struct input *input)
{
    char bytes[64 * KIB];
    ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);

    if (count <= 0) {
        input->has_ended = count == 0 || (errno != EAGAIN && errno != EINTR);
        return;
    }
    input->is_lost |= input->kept.len + (size_t)count > KEPT_MAX;
    if (input->is_lost) {
        buf_free(&input->kept);
        input->sent = 0;
    }
    buf_add(&input->kept, bytes, (size_t)count);
    input->is_lost |= input->kept.failed;
}

void input_work(struct input *input)
{
    if (input->sent < input->kept.len) {
        ssize_t count =
            write(input->to_srun, input->kept.data + input->sent, input->kept.len - input->sent);
        if (count > 0)
            input->sent += (size_t)count;
        else if (errno != EAGAIN)
            input_end_attempt(input);
    } else if (input->has_ended) {
        input_end_attempt(input);
    } else {
        read_more(input);
    }
}
