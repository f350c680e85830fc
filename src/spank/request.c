/* What the user asks of us, as srun, sbatch and salloc read it before anything is allocated. */
#include <stdlib.h>
#include <unistd.h>

#include "config/profile_dirs.h"
#include "hooks.h"
#include "plan/plan.h"
#include "util/log.h"

_Noreturn void request_stop(const struct error *err)
{
    log_line(LOG_ERROR, "%s", err->text);
    exit(EXIT_FAILURE);
}

/* An enclosing step's ranks are not those of a new step or job. This cannot fail one. */
static void clear_leftovers(void)
{
    static const char *const ours[] = {TICKET_VARIABLE, RULES_VARIABLE, HANDOFF_VARIABLE, NULL};
    struct plan plan;
    struct error unused;

    for (const char *const *name = ours; *name; name++)
        unsetenv(*name);
    if (plan_clear(&plan, environ, &unused) == 0)
        plan_export(&plan, &unused);
    plan_free(&plan);
}

static int load_profiles(struct request *request, struct error *err)
{
    struct profile_dirs dirs;

    if (!request->settings.profile_count)
        return 0;
    profile_dirs_init(&dirs, environ);
    return profile_dirs_load(&dirs, &request->settings, &request->rules, &request->warnings, err);
}

bool request_read(struct request *request, const struct site *site, bool site_must_be_good)
{
    struct settings line = settings_defaults;
    struct error err;

    request_free(request);
    clear_leftovers();
    int asked = option_read_layers(&request->user, &err);
    if (asked < 0)
        request_stop(&err);
    request->settings = request->user;
    if (request->user.help)
        help_print(site);
    if (!asked || request->user.off)
        return asked;
    if (layers_add_words(&line, site->count, site->words, FROM_SITE, &err) < 0) {
        if (site_must_be_good)
            request_stop(&err);
        line = settings_defaults;
    }
    if (layers_merge(&request->settings, &line, &err) < 0 || load_profiles(request, &err) < 0)
        request_stop(&err);
    log_set_levels(request->settings.quiet, request->settings.verbose);
    return true;
}

void request_free(struct request *request)
{
    rules_free(&request->rules);
    buf_free(&request->warnings);
}
