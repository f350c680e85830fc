/* A plugin's ELF file, and what "sinfo -V" prints. */
#include "cli/doctor/release.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);

    assert(release_of_plugin((const char *)data, size) >> 24 == 0);
    assert((release_of_banner(text) & 255) <= 12);
    free(text);
    return 0;
}
