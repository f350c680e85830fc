/* Input: the user's settings, a '|', and the site's. */
#include "config/settings.h"
#include "fuzz.h"
#include "step/guess.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    char *site_text = text;
    struct settings user;
    struct settings site;
    struct error err;

    if (settings_parse(&user, strsep(&site_text, "|"), SETTINGS_USER, &err) < 0 ||
        settings_parse(&site, site_text ? site_text : "", SETTINGS_SITE, &err) < 0 ||
        settings_merge(&user, &site, &err) < 0) {
        fuzz_check_error(&err);
    } else {
        uint32_t port = guess_port(&user, (uint32_t)size, 7);
        assert(port >= PORT_LOWEST && port + (user.port ? 0 : PORT_BLOCK - 1) <= PORT_HIGHEST);
        for (unsigned i = 0; i < user.profile_count; i++)
            assert(!strchr(user.profiles[i], '/'));
    }
    free(text);
    return 0;
}
