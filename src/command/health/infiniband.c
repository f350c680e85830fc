#include "health/infiniband.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

/*
 * A port's state reads as "4: ACTIVE". With 5 it is active too, and is getting over a brief error.
 */
enum { PORT_ACTIVE = 4, PORT_ACTIVE_DEFER = 5 };

/* The number at the start of one of the port's files, or 0. */
static uint64_t read_number(const char *folder, const struct infiniband_port *port,
                            const char *file)
{
    struct buf bytes = {0};
    uint64_t number = text_number_after(
        file_read_kernel(&bytes, "%s/%s/ports/%u/%s", folder, port->device, port->number, file),
        "");

    buf_free(&bytes);
    return number;
}

static bool is_active(uint64_t state)
{
    return state == PORT_ACTIVE || state == PORT_ACTIVE_DEFER;
}

void infiniband_find_active(struct infiniband *active, const char *folder)
{
    char pattern[PATH_MAX];
    glob_t found = {0};

    active->folder = folder;
    active->count = 0;
    snprintf(pattern, sizeof pattern, "%s/*/ports/[0-9]*", folder);
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && active->count < INFINIBAND_PORTS_MAX; i++) {
        struct infiniband_port *port = &active->ports[active->count];
        const char *device = found.gl_pathv[i] + strlen(folder) + 1;
        snprintf(port->device, sizeof port->device, "%.*s", (int)strcspn(device, "/"), device);
        port->number = (uint32_t)text_number_after(device, "/ports/");
        active->count += is_active(read_number(folder, port, "state"));
    }
    globfree(&found);
}

void infiniband_note_counters(struct infiniband *active)
{
    for (struct infiniband_port *port = active->ports; port < active->ports + active->count; port++)
        port->times_down = read_number(active->folder, port, "counters/link_downed");
}

static bool has_gone(const char *folder, const struct infiniband_port *port)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", folder, port->device);
    return access(path, F_OK) < 0 && errno == ENOENT;
}

static struct health_answer compare_port(const char *folder, const struct infiniband_port *port)
{
    struct health_answer answer = {.state = HEALTH_BAD};
    uint64_t state = read_number(folder, port, "state");
    const char *words;

    if (!state && has_gone(folder, port)) {
        words = "has gone, with its adapter";
    } else if (!state) {
        return (struct health_answer){.state = HEALTH_UNKNOWN};
    } else if (!is_active(state)) {
        words = "is down";
    } else if (read_number(folder, port, "counters/link_downed") > port->times_down) {
        answer.state = HEALTH_NOTE;
        words = "went down and came back";
    } else {
        return (struct health_answer){.state = HEALTH_GOOD};
    }
    snprintf(answer.text, sizeof answer.text, "InfiniBand port %s:%u %s", port->device,
             port->number, words);
    return answer;
}

struct health_answer infiniband_compare(const struct infiniband *before)
{
    struct health_answer worst = {0};

    for (uint32_t i = 0; i < before->count; i++) {
        const struct health_answer answer = compare_port(before->folder, &before->ports[i]);
        if (answer.state > worst.state)
            worst = answer;
    }
    return worst;
}
