/* The network check: its messages, and what srun makes of the nodes' offers and reports. */
#include "common/check.h"
#include "fuzz.h"
#include "proto/startup.h"
#include "srun/networks.h"

#define NODES 3U

static void search(const struct roster *roster, const struct probe_report *report)
{
    struct network networks[NETWORKS_MAX];
    struct network_outcome outcomes[NODES];
    struct buf text = {0};

    for (size_t i = 0; i < NODES; i++)
        outcomes[i] = (struct network_outcome){report->results[2 * i].outcome % PROBE_OUTCOMES,
                                               report->results[2 * i + 1].outcome % PROBE_OUTCOMES};
    for (uint32_t i = 0, count = networks_find(networks, roster, report->count % 2); i < count;
         i++) {
        network_write_setting(&text, &networks[i], roster);
        network_diagnose(
            &text,
            &(struct network_trial){roster, &networks[i], outcomes, report->ephemeral_ports, 1, 2},
            true);
    }
    assert(!strchr(buf_text(&text), '\n'));
    buf_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct roster roster = {0};
    struct probe_report report = {0};
    struct probe_request request;
    struct checkin in;
    struct frame frame;
    struct error err;

    for (long used; (used = frame_find(&frame, (const char *)data, size, FRAME_BODY_MAX)) > 0;
         size -= (size_t)used) {
        assert(!message_get(&request, &probe_request_message, &frame) ||
               request.count <= PROBE_TARGETS_MAX);
        if (frame.type == FRAME_PROBED)
            message_get(&report, &probe_report_message, &frame);
        if (message_get(&in, &checkin_message, &frame)) {
            in.world_size = NODES;
            in.tasks = in.offer.probe_port = 1;
            in.first_rank = in.list_index = roster.count;
            roster_add(&roster, &in, NULL, &err);
        }
        data += used;
    }
    if (roster_complete(&roster))
        search(&roster, &report);
    roster_free(&roster);
    return 0;
}
