/* The input as a training's output, in two halves that stand for two attempts. */
#include "fuzz.h"
#include "watch/task/counters.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct counters earlier = {0};
    struct counters later = {0};

    counters_read(&earlier, 0, (const char *)data, size / 2, 1);
    counters_read(&later, 1, (const char *)data + size / 2, size - size / 2, 1);
    assert(step_span_repeated(&later.lines.span, &earlier.lines.span) >= -1);
    step_span_starts_over(&later.lines.span, &earlier.lines.span);
    step_span_has_advanced(&later.lines.span, &earlier.lines.span);
    return 0;
}
