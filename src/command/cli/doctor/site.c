#include "cli/doctor/site.h"

#include "cli/doctor/plugstack.h"
#include "cli/doctor/slurm.h"
#include "util/file.h"
#include "util/text.h"

struct search {
    bool found;
    char settings[SETTINGS_TEXT_MAX];
    struct error err;
};

static bool read_file(void *search, const char *path, struct buf *bytes)
{
    return file_read(bytes, path, PLUGSTACK_BYTES_MAX, &((struct search *)search)->err) == 0;
}

static void take_line(void *arg, const struct plugstack_line *line)
{
    struct search *search = arg;

    if (line->is_ours && !search->found)
        TEXT_COPY(search->settings, line->arguments);
    search->found |= line->is_ours;
}

int site_read_settings(struct settings *site, const char *plugstack, struct error *err)
{
    struct search search = {0};
    struct plugstack_reader reader = {.read = read_file, .line = take_line, .arg = &search};
    struct slurm_srun srun;

    if (plugstack) {
        error_format(&search.err, "%.300s has no line for the plugin; name the file that has",
                     plugstack);
        plugstack_read(&reader, plugstack);
    } else {
        error_format(&search.err,
                     "srun does not show the site's line here; name its file with --plugstack");
        slurm_ask_srun(&srun);
        search.found = srun.plugin[0];
        TEXT_COPY(search.settings, srun.settings);
    }
    if (!search.found)
        return error_set(err, "%s", search.err.text);
    return layers_add_words(site, 1, (char *[]){search.settings}, FROM_SITE, err);
}
