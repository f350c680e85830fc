/* The releases of this project. Each setting, fact and capability names the one that brought it. */
#ifndef IDR_UTIL_RELEASE_H
#define IDR_UTIL_RELEASE_H

enum release { RELEASE_1_0_0, RELEASE_1_1_0, RELEASE_1_2_0 };

/* Such as "1.1.0". */
const char *release_name(enum release release);

#endif
