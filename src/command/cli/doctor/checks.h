/* The checks of one host. */
#ifndef IDR_CLI_DOCTOR_CHECKS_H
#define IDR_CLI_DOCTOR_CHECKS_H

#include "cli/doctor/findings.h"
#include "cli/doctor/slurm.h"
#include "host/host.h"

struct doctor {
    struct findings findings;
    struct host host;
    struct slurm_config config;
    struct settings settings; /* of our first line */
    char place[PATH_MAX];     /* of that line; "" until it is seen */
};

/* The plugin's line and file. `plugstack` is a file to check in place of Slurm's own, or NULL. */
void check_plugstack(struct doctor *doctor, const char *plugstack);

/* Whether the file loads, and is for this Slurm. `place` names its line. */
void check_plugin(struct doctor *doctor, const char *place, const char *name);

/* Whether the plugin could start the command, as watch does. */
void check_command(struct doctor *doctor);

/* In a process of its own: prints what the loader says of a file. Returns an exit code. */
int check_load(const char *path);

/* Reports it if ordinary users cannot read the file. */
void check_open_to_all(struct doctor *doctor, const char *path);

void check_settings(struct doctor *doctor, const char *place, const char *text);
void check_site_profiles(struct doctor *doctor);
void check_network(struct doctor *doctor);

#define OUR_LINE "optional " PLUGIN_DIR "/spank_idr_torch.so"

#endif
