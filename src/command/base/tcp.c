#include "base/tcp.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/proc.h"
#include "util/limits.h"
#include "util/text.h"

void sockets_add_process(struct sockets *sockets, pid_t pid)
{
    struct proc_list files = proc_list_descriptors(pid);
    char name[48];

    for (size_t i = 0; i < files.count; i++) {
        if (!text_starts_with(proc_name_descriptor(name, sizeof name, pid, files.items[i]),
                              "socket:["))
            continue;
        uint64_t *inodes = array_grow(sockets->inodes, sockets->count, sizeof *inodes);
        if (!inodes)
            break;
        sockets->inodes = inodes;
        inodes[sockets->count++] = text_number_after(name, "[");
    }
    free(files.items);
}

static int by_number(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;

    return (left > right) - (left < right);
}

static void add_connection(struct tcp_traffic *traffic, const struct sockets *sockets,
                           struct nlmsghdr *header, uint32_t ignored_port)
{
    struct inet_diag_msg *connection = NLMSG_DATA(header);
    size_t left = header->nlmsg_len - NLMSG_LENGTH(sizeof *connection);
    uint64_t inode = connection->idiag_inode;

    if (ntohs(connection->id.idiag_sport) == ignored_port ||
        !bsearch(&inode, sockets->inodes, sockets->count, sizeof inode, by_number))
        return;
    traffic->identity += inode;
    for (struct rtattr *part = (void *)(connection + 1); RTA_OK(part, left);
         part = RTA_NEXT(part, left)) {
        struct tcp_info info = {0};
        if (part->rta_type != INET_DIAG_INFO)
            continue;
        /* The struct grows with the kernel. */
        memcpy(&info, RTA_DATA(part),
               RTA_PAYLOAD(part) < sizeof info ? RTA_PAYLOAD(part) : sizeof info);
        traffic->sent += info.tcpi_bytes_acked;
        traffic->received += info.tcpi_bytes_received;
    }
}

static void add_family(struct tcp_traffic *traffic, const struct sockets *sockets, uint8_t family,
                       uint32_t ignored_port)
{
    static _Alignas(struct nlmsghdr) char answer[32 * KIB];
    const struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                 {.sdiag_family = family,
                  .sdiag_protocol = IPPROTO_TCP,
                  .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                  .idiag_states = UINT32_MAX}};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    ssize_t got = send(fd, &request, sizeof request, 0);

    /* The kernel fills in the next part of its answer as we take one, so no read has to wait. */
    while (got > 0 && (got = recv(fd, answer, sizeof answer, 0)) > 0) {
        size_t left = (size_t)got;
        for (struct nlmsghdr *header = (void *)answer; NLMSG_OK(header, left);
             header = NLMSG_NEXT(header, left))
            if (header->nlmsg_type == SOCK_DIAG_BY_FAMILY)
                add_connection(traffic, sockets, header, ignored_port);
    }
    if (fd >= 0)
        close(fd);
}

struct tcp_traffic tcp_read_traffic(struct sockets *sockets, uint32_t ignored_port)
{
    struct tcp_traffic traffic = {0};

    if (sockets->count) {
        qsort(sockets->inodes, sockets->count, sizeof *sockets->inodes, by_number);
        add_family(&traffic, sockets, AF_INET, ignored_port);
        add_family(&traffic, sockets, AF_INET6, ignored_port);
    }
    free(sockets->inodes);
    *sockets = (struct sockets){0};
    return traffic;
}
