#include "watch/look/look.h"

#include <stdlib.h>

#include "util/text.h"

static const struct field gpu_fields[] = {
    FIELD_NUMBER(1, gpu_use, number),    FIELD_NUMBER(2, gpu_use, address),
    FIELD_NUMBER(3, gpu_use, known),     FIELD_NUMBER(4, gpu_use, busy),
    FIELD_NUMBER(5, gpu_use, used_mb),   FIELD_NUMBER(6, gpu_use, total_mb),
    FIELD_NUMBER(7, gpu_use, megahertz), FIELD_NUMBER(8, gpu_use, reasons),
    FIELD_NUMBER(9, gpu_use, joules),    {0},
};

static const struct field look_fields[] = {
    FIELD_NUMBER(1, look, node.cpus),
    FIELD_NUMBER(2, look, node.run_percent),
    FIELD_NUMBER(3, look, node.wait_percent),
    FIELD_NUMBER(4, look, node.fabric),
    FIELD_NUMBER(5, look, node.memory_mb),
    FIELD_NUMBER(6, look, node.limit_mb),
    FIELD_NUMBER(7, look, node.rank_peak_mb),
    FIELD_NUMBER(8, look, node.growth_mb),
    FIELD_NUMBER(9, look, node.training),
    FIELD_NUMBER(10, look, node.has_worked),
    FIELD_LIST(11, look, gpus.items, gpus.count, gpu_fields),
    {0},
};

const struct message_kind look_message = {FRAME_LOOK, sizeof(struct look), look_fields};

int64_t look_period_ms(void)
{
    uint32_t period = 60000;

    text_to_u32(getenv("IDR_TORCH_LOOK_MS"), 100, period, &period);
    return period;
}
