#include "node/check.h"

#include <string.h>

#include "common/check.h"
#include "net/ports.h"
#include "util/file.h"
#include "util/text.h"

#define PROBE_MS_MAX 60000U

static struct prober prober;
static enum { CLOSED, LISTENING, PROBING } state;

void check_open(struct node *node, struct checkin *checkin)
{
    struct offer *offer = &checkin->offer;

    if (node->handoff.settings.check != CHECK_OFF && checkin->tasks < checkin->world_size) {
        prober_init(&prober);
        offer->probe_port = prober_listen(&prober, checkin->first_rank == 0 ? checkin->port : 0);
        TEXT_COPY(offer->probe_key, prober.key);
    }
    if (offer->probe_port)
        state = LISTENING;
    else
        state = CLOSED;
    if (state == CLOSED)
        *offer = (struct offer){0};
}

void check_close(void)
{
    if (state != CLOSED)
        prober_close(&prober);
    state = CLOSED;
}

void check_take_frame(struct node *node, const struct frame *frame)
{
    struct probe_request request;

    if (frame->type == FRAME_STOP_PROBES) {
        check_close();
        link_send_text(&node->link, FRAME_STOP_PROBES, "");
    } else if (state != CLOSED && message_get(&request, &probe_request_message, frame)) {
        prober_start(&prober, request.targets, request.count,
                     request.milliseconds < PROBE_MS_MAX ? request.milliseconds : PROBE_MS_MAX);
        state = PROBING;
    }
}

static void read_ephemeral_ports(struct probe_report *report)
{
    struct buf bytes = {0};
    char *text = report->ephemeral_ports;

    TEXT_COPY(report->ephemeral_ports, file_read_kernel(&bytes, EPHEMERAL_PORTS_FILE));
    text[strcspn(text, "\n")] = '\0';
    if (strchr(text, '\t'))
        *strchr(text, '\t') = '-';
    buf_free(&bytes);
}

static void send_report(struct node *node)
{
    struct probe_report report = {.count = prober.count};
    struct buf frame = {0};

    for (uint32_t i = 0; i < prober.count; i++) {
        const struct probe *probe = &prober.probes[i];
        report.results[i].outcome = probe->outcome;
        if (probe->outcome == PROBE_PASSED)
            continue;
        /*
         * This node has the same address, as with docker0, so a connection would only reach
         * ourselves.
         */
        if (interfaces_with_address(&node->host.interfaces, probe->target.addr))
            report.results[i].outcome = PROBE_OTHER_HOST;
        read_ephemeral_ports(&report);
    }
    message_put(&frame, &probe_report_message, &report);
    link_send(&node->link, &frame);
}

bool check_work(struct node *node, int milliseconds)
{
    if (state == CLOSED)
        return false;
    prober_work(&prober, node->link.fd, milliseconds);
    if (state == PROBING && prober_is_done(&prober)) {
        send_report(node);
        prober_start(&prober, NULL, 0, 0);
        state = LISTENING;
    }
    return true;
}
