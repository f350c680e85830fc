/* The interface and address that NCCL will use for its TCP connections, by NCCL's own rules. */
#ifndef IDR_NET_NCCL_H
#define IDR_NET_NCCL_H

#include "net/interfaces.h"

#define NCCL_SETTING_SIZE 512

/* NCCL's settings, with "" for one that is unset. */
struct nccl_settings {
    char ifname[NCCL_SETTING_SIZE];  /* NCCL_SOCKET_IFNAME */
    char family[NCCL_SETTING_SIZE];  /* NCCL_SOCKET_FAMILY */
    char comm_id[NCCL_SETTING_SIZE]; /* NCCL_COMM_ID */
};

/* Fills those that are still unset from the files that NCCL reads: the user's, then the site's. */
void nccl_read_files(struct nccl_settings *settings, char *const *env);

/* Whether NCCL follows this NCCL_SOCKET_IFNAME. It ignores one of a single character. */
bool nccl_follows(const char *ifname);

/*
 * `all` must include the link-local addresses. Returns NULL if NCCL will find no interface. With
 * NCCL_COMM_ID it may look a name up.
 */
const struct interface *nccl_pick(const struct interfaces *all,
                                  const struct nccl_settings *settings);

#endif
