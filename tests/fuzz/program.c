/* A step's command line. Input: one word a line. */
#include "program/program.h"
#include "fuzz.h"

#define WORDS 400

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    char *argv[WORDS + 1] = {0};
    char *rest = text;

    for (size_t i = 0; i < WORDS && rest; i++)
        argv[i] = strsep(&rest, "\n");
    const struct program program = program_read(argv);
    assert(program.kind != PROGRAM_LAUNCHER || program.name);
    free(text);
    return 0;
}
