/* What the libFuzzer targets share. */
#ifndef IDR_TESTS_FUZZ_H
#define IDR_TESTS_FUZZ_H

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Free the result. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);

    assert(text);
    memcpy(text, data, size);
    return text;
}

/* Whatever the input, an error is one line. */
static inline void fuzz_check_error(const struct error *err)
{
    assert(err->text[0] && !strpbrk(err->text, "\n\r\x1b"));
}

#endif
