/* plugstack.conf. Every file that it includes has the same bytes. */
#include "cli/doctor/plugstack.h"
#include "fuzz.h"

static bool read_again(void *text, const char *path, struct buf *bytes)
{
    (void)path;
    buf_puts(bytes, text);
    return true;
}

static void check_line(void *arg, const struct plugstack_line *line)
{
    (void)arg;
    assert(*line->keyword && (*line->plugin || !line->valid) && !strchr(line->arguments, '#'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    struct plugstack_reader reader = {.read = read_again, .line = check_line, .arg = text};

    /* Include patterns must stay in the scratch folder. */
    for (char *slash = text; (slash = strchr(slash, '/'));)
        *slash = '_';
    plugstack_read(&reader, "./plugstack.conf");
    free(text);
    return 0;
}
