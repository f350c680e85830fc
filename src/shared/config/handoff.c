/*
 * The variable is "PROTOCOL RELEASE NAME=NUMBER...", and then one text for each layer, with unit
 * separators between. Names and settings that we do not know are passed over.
 */
#include "config/handoff.h"

#include <stddef.h>
#include <string.h>

#include "util/release.h"
#include "util/text.h"

#define SEPARATOR "\x1f"

static const struct {
    const char *key;
    size_t offset;
} numbers[] = {
    {" defaulted=", offsetof(struct handoff, tasks_defaulted)},
    {" watch=", offsetof(struct handoff, watch)},
    {" addr=", offsetof(struct handoff, has_addr)},
    {" users-interface=", offsetof(struct handoff, has_users_interface)},
    {" named-interface=", offsetof(struct handoff, names_interface)},
    {" attempt=", offsetof(struct handoff, attempt)},
    {" restart-count=", offsetof(struct handoff, restart_count)},
    {" restarts=", offsetof(struct handoff, restarts)},
    {" tag=", offsetof(struct handoff, tag)},
    {" requeues=", offsetof(struct handoff, requeues)},
    {" delay=", offsetof(struct handoff, delay)},
    {" signal=", offsetof(struct handoff, early_signal)},
    {" output-marks=", offsetof(struct handoff, output_marks)},
    {" error-marks=", offsetof(struct handoff, error_marks)},
    {" left-out=", offsetof(struct handoff, left_nodes_out)},
};

void handoff_write(struct buf *out, const struct handoff *handoff)
{
    buf_printf(out, "%u " PACKAGE_VERSION, PROTOCOL);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uint32_t value;
        memcpy(&value, (const char *)handoff + numbers[i].offset, sizeof value);
        buf_printf(out, "%s%u", numbers[i].key, value);
    }
    for (enum origin origin = FROM_SITE; origin < ORIGIN_COUNT; origin++) {
        buf_puts(out, SEPARATOR);
        layers_write(out, &handoff->settings, origin, origin);
    }
}

void handoff_read_numbers(struct handoff *handoff, const char *text)
{
    char head[512];

    *handoff = (struct handoff){.settings = settings_defaults};
    TEXT_COPY(head, text_or_empty(text));
    head[strcspn(head, SEPARATOR)] = '\0';
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uint32_t value = (uint32_t)text_number_after(head, numbers[i].key);
        memcpy((char *)handoff + numbers[i].offset, &value, sizeof value);
    }
}

static int check_release(char *head, struct error *err)
{
    uint32_t protocol;

    if (text_to_u32(strsep(&head, " "), PROTOCOL, PROTOCOL, &protocol))
        return 0;
    return error_set(err, RELEASES_DIFFER, PACKAGE_VERSION,
                     head ? strsep(&head, " ") : RELEASE_UNNAMED);
}

int handoff_read(struct handoff *handoff, const char *text, int site_count, char *const *site_words,
                 struct error *err)
{
    struct settings site = settings_defaults;
    struct buf copy = {0};

    handoff_read_numbers(handoff, text);
    buf_printf(&copy, "%.*s", (int)(ORIGIN_COUNT * SETTINGS_TEXT_MAX), text_or_empty(text));
    char *rest = copy.data;
    int rc = buf_check(&copy, err);
    if (rc == 0)
        rc = check_release(strsep(&rest, SEPARATOR), err);
    for (enum origin origin = FROM_SITE; rc == 0 && rest && origin < ORIGIN_COUNT; origin++)
        rc = layers_add_known(origin == FROM_SITE ? &site : &handoff->settings,
                              strsep(&rest, SEPARATOR), origin, err);
    buf_free(&copy);
    /* srun will not listen, whatever the node's line says. */
    bool srun_listens = !site.rendezvous_off;
    if (rc < 0 || layers_add_words(&site, site_count, site_words, FROM_SITE, err) < 0)
        return -1;
    site.rendezvous_off |= !srun_listens;
    return layers_merge(&handoff->settings, &site, err);
}
