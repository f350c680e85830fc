#include "cli/doctor/release.h"

#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/io.h"
#include "util/text.h"

#define SYMBOL "plugin_version"
#define ANSWER_MS 5000

struct image {
    const char *bytes;
    size_t len;
    ElfW(Ehdr) header;
};

/* Every offset comes from the file, so every read is checked. */
static bool take(const struct image *image, uint64_t offset, void *to, size_t size)
{
    if (offset > image->len || size > image->len - offset)
        return false;
    memcpy(to, image->bytes + offset, size);
    return true;
}

static bool take_section(const struct image *image, uint64_t index, ElfW(Shdr) * section)
{
    return take(image, image->header.e_shoff + index * sizeof *section, section, sizeof *section);
}

static uint32_t find_version(const struct image *image, const ElfW(Shdr) * symbols)
{
    ElfW(Shdr) names;
    ElfW(Shdr) home;
    ElfW(Sym) symbol;
    char name[sizeof SYMBOL];
    uint32_t version;

    if (!take_section(image, symbols->sh_link, &names))
        return 0;
    for (uint64_t at = 0;
         at < symbols->sh_size && take(image, symbols->sh_offset + at, &symbol, sizeof symbol);
         at += sizeof symbol)
        if (take(image, names.sh_offset + symbol.st_name, name, sizeof name) &&
            memcmp(name, SYMBOL, sizeof name) == 0 && take_section(image, symbol.st_shndx, &home) &&
            take(image, home.sh_offset + symbol.st_value - home.sh_addr, &version, sizeof version))
            return version;
    return 0;
}

uint32_t release_of_plugin(const char *bytes, size_t len)
{
    struct image image = {.bytes = bytes, .len = len};
    ElfW(Shdr) section;

    if (!take(&image, 0, &image.header, sizeof image.header) ||
        memcmp(image.header.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    for (unsigned i = 0; i < image.header.e_shnum && take_section(&image, i, &section); i++)
        if (section.sh_type == SHT_DYNSYM)
            return find_version(&image, &section) >> 8;
    return 0;
}

static _Noreturn void become(const char *program, const char *slurm_conf, int output)
{
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    /* Without a configuration even -V asks DNS for a controller. */
    setenv("SLURM_CONF", slurm_conf, 1);
    execlp(program, program, "-V", NULL);
    _exit(EXIT_FAILURE);
}

uint32_t release_of_banner(char *output)
{
    while (output) {
        char *line = strsep(&output, "\n");
        const char *name = strsep(&line, " ");
        uint32_t year;
        uint32_t month;
        if (text_starts_with(name, "slurm") && text_to_u32(strsep(&line, "."), 1, 255, &year) &&
            text_to_u32(strsep(&line, "."), 1, 12, &month))
            return year << 8 | month;
    }
    return 0;
}

static uint32_t ask(const char *program, const char *slurm_conf)
{
    int64_t deadline = io_now() + ANSWER_MS;
    char output[1024] = "";
    size_t len = 0;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return 0;
    pid_t child = fork();
    if (child == 0)
        become(program, slurm_conf, ends[1]);
    close(ends[1]);
    for (ssize_t got = 1; got > 0 && io_wait(ends[0], POLLIN, deadline);) {
        got = read(ends[0], output + len, sizeof output - 1 - len);
        len += got > 0 ? (size_t)got : 0;
    }
    close(ends[0]);
    if (child > 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    return release_of_banner(output);
}

uint32_t release_of_slurm(const char *slurm_conf)
{
    /* Not srun: a broken plugin would stop it. A compute node may have slurmd alone. */
    static const char *const programs[] = {"sinfo", "slurmd", "/usr/sbin/slurmd"};
    uint32_t release = 0;

    for (size_t i = 0; !release && i < COUNT_OF(programs); i++)
        release = ask(programs[i], slurm_conf);
    return release;
}
