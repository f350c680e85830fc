#include "util/release.h"

const char *release_name(enum release release)
{
    static const char *const names[] = {
        [RELEASE_1_0_0] = "1.0.0", [RELEASE_1_1_0] = "1.1.0", [RELEASE_1_2_0] = "1.2.0"};

    return names[release];
}
