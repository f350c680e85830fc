/* Whether two hosts' releases of the plugin can run one step together. */
#ifndef IDR_UTIL_RELEASE_H
#define IDR_UTIL_RELEASE_H

/*
 * They can if this number is the same. A new field or frame does not change it, since readers skip
 * what they do not know. Raise it only where skipping would give a wrong result.
 */
#define PROTOCOL 3U

#define RELEASE_SIZE 32

/* For a host that does not name its release. */
#define RELEASE_UNNAMED "1.2.0 or older"

/* Its arguments are the node's release, and then srun's. */
#define RELEASES_DIFFER                                                                            \
    "its plugin is release %s and srun's is %s, which cannot run a step together; install one "    \
    "release on all hosts"

#endif
