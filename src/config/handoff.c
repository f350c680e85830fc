/*
 * The variable is "HASH FLAGS ATTEMPT", then one text for each layer, with unit separators between.
 */
#include "config/handoff.h"

#include <stdio.h>
#include <string.h>

#include "util/text.h"

#define SEPARATOR "\x1f"
#define TASKS_DEFAULTED 'd'
#define LEFT_NODES_OUT 'x'

void handoff_write_option(struct buf *out, const struct settings *settings)
{
    struct settings old = *settings;

    buf_puts(out, settings->off ? "off" : "on,");
    if (settings->off)
        return;
    for (enum setting_id id = SETTING_ON; id < SETTING_COUNT; id++)
        if (settings_since(settings, id) > RELEASE_1_0_0)
            old.origins[id] = FROM_DEFAULT;
    /* srun will not listen, whatever the node's line says. */
    if (old.rendezvous_off)
        old.origins[SETTING_RENDEZVOUS] = FROM_COMMAND;
    /*
     * srun reads the profiles and sends their rules. A node only needs to know that rules must
     * come.
     */
    for (unsigned i = 0; i < old.profile_count; i++)
        if (strchr(old.profiles[i].name, '/'))
            TEXT_COPY(old.profiles[i].name, "file");
    layers_write(out, &old, FROM_ENVIRONMENT, FROM_COMMAND);
}

void handoff_write(struct buf *out, const struct handoff *handoff, const char *option)
{
    buf_printf(out, "%u %c%c %u", text_hash(option, strlen(option)),
               handoff->tasks_defaulted ? TASKS_DEFAULTED : '-',
               handoff->left_nodes_out ? LEFT_NODES_OUT : '-', handoff->attempt);
    for (enum origin origin = FROM_SITE; origin < ORIGIN_COUNT; origin++) {
        buf_puts(out, SEPARATOR);
        layers_write(out, &handoff->settings, origin, origin);
    }
}

/* An older node leaves the variable in its tasks, from where an older srun may pass it on. */
static bool belongs_to(const char *text, const char *option)
{
    char hash[16];

    snprintf(hash, sizeof hash, "%u ", text_hash(option, strlen(option)));
    return text && text_starts_with(text, hash) && strlen(text) <= ORIGIN_COUNT * SETTINGS_TEXT_MAX;
}

static int read_layers(struct handoff *handoff, struct settings *site, const char *text,
                       struct error *err)
{
    struct buf copy = {0};

    buf_puts(&copy, text);
    int rc = buf_check(&copy, err);
    char *rest = copy.data;
    if (rc == 0) {
        const char *head = strsep(&rest, SEPARATOR);
        handoff->tasks_defaulted = strchr(head, TASKS_DEFAULTED);
        handoff->left_nodes_out = strchr(head, LEFT_NODES_OUT);
        text_to_u32(strrchr(head, ' ') + 1, 0, RESTARTS_MAX, &handoff->attempt);
    }
    for (enum origin origin = FROM_SITE; rc == 0 && rest && origin < ORIGIN_COUNT; origin++)
        rc = layers_add_known(origin == FROM_SITE ? site : &handoff->settings,
                              strsep(&rest, SEPARATOR), origin, err);
    buf_free(&copy);
    return rc;
}

int handoff_read(struct handoff *handoff, const char *text, const char *option, int site_count,
                 char *const *site_words, struct error *err)
{
    struct settings site = settings_defaults;

    *handoff =
        (struct handoff){.settings = settings_defaults, .from_srun = belongs_to(text, option)};
    if ((handoff->from_srun ? read_layers(handoff, &site, text, err)
                            : layers_add(&handoff->settings, option, FROM_COMMAND, err)) < 0)
        return -1;
    if (handoff->settings.off)
        return 0;
    if (layers_add_words(&site, site_count, site_words, FROM_SITE, err) < 0)
        return -1;
    return layers_merge(&handoff->settings, &site, err);
}
