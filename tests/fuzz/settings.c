/* Input: the user's settings, a '|', and the site's. */
#include "config/handoff.h"
#include "fuzz.h"
#include "host/guess.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    char *site_text = text;
    struct settings user = settings_defaults;
    struct settings site = settings_defaults;
    struct error err;

    if (layers_add(&user, strsep(&site_text, "|"), FROM_COMMAND, &err) < 0 ||
        layers_add(&site, site_text ? site_text : "", FROM_SITE, &err) < 0 ||
        layers_merge(&user, &site, &err) < 0) {
        fuzz_check_error(&err);
    } else {
        uint32_t port = guess_port(&user, (uint32_t)size, 7);
        assert(port >= PORT_LOWEST && port + (user.port ? 0 : PORT_BLOCK - 1) <= PORT_HIGHEST);
        for (unsigned i = 0; i < site.profile_count; i++)
            assert(!strchr(site.profiles[i].name, '/'));
    }
    free(text);
    return 0;
}
