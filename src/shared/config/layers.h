/* Settings in layers: the site's line, IDR_TORCH_OPTIONS, the job's, and the command's own. */
#ifndef IDR_CONFIG_LAYERS_H
#define IDR_CONFIG_LAYERS_H

#include "config/settings.h"

#define OPTIONS_VARIABLE "IDR_TORCH_OPTIONS"

/* Applies `text`, which commas or blanks separate. A user's layer means "on" until it says off. */
int layers_add(struct settings *settings, const char *text, enum origin origin, struct error *err);
int layers_add_words(struct settings *settings, int count, char *const *words, enum origin origin,
                     struct error *err);

/* The same for text that another release wrote: settings that we do not know are passed over. */
int layers_add_known(struct settings *settings, const char *text, enum origin origin,
                     struct error *err);

/* Completes the user's settings with the site's. Fails where the user passes a site limit. */
int layers_merge(struct settings *user, const struct settings *site, struct error *err);

/* Fails with "'SETTING' PROBLEM" if one of the user's settings needs a connection to srun. */
int layers_refuse_connection(const struct settings *settings, const char *problem,
                             struct error *err);

/* Appends, for layers_add(), the settings whose origin is from `low` to `high`. */
void layers_write(struct buf *out, const struct settings *settings, enum origin low,
                  enum origin high);

/* Appends, for people, each setting that is not a default: "verbose (command line), ...". */
void layers_explain(struct buf *out, const struct settings *settings);

/* Appends the same as data, for the marker: each setting after its origin's digit, "4verbose,". */
void layers_write_records(struct buf *out, const struct settings *settings);

struct setting_record {
    const char *setting;
    const char *origin; /* in words */
};

/* These two read such records, and edit their text, which may be NULL. */
bool layers_next_record(char **rest, struct setting_record *record);
void layers_explain_records(struct buf *out, char *records);

/* Appends the table of settings. */
void layers_help(struct buf *out);

/* The parts of --idr-torch=help by which the command learns what Slurm has loaded. */
#define HELP_RELEASE "idr-torch release "
#define HELP_PATH ", loaded from "
#define HELP_LACKS "This Slurm lacks "
#define HELP_SITE "This site's settings:"
#define HELP_NO_SITE " none"

#endif
