// SPDX-License-Identifier: Apache-2.0
// peer.c - asks the kernel's sock_diag for the socket whose addresses mirror ours. SO_PEERCRED does not cover TCP.
#include "web/peer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} endpoint;

static void copy_endpoint(const endpoint *from, __be16 *port, __be32 address[4])
{
    if (from->any.sa_family == AF_INET) {
        *port = from->v4.sin_port;
        address[0] = from->v4.sin_addr.s_addr;
    } else {
        *port = from->v6.sin6_port;
        memcpy(address, &from->v6.sin6_addr, sizeof from->v6.sin6_addr);
    }
}

static bool look_up_socket(struct inet_diag_req_v2 wanted, struct inet_diag_msg *found)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
                 wanted};
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    // The kernel answers within send, and recv drops the attributes that follow the body.
    bool is_answered = send(fd, &request, sizeof request, 0) == sizeof request &&
                       recv(fd, &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply &&
                       reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(fd);
    if (is_answered)
        *found = reply.body;
    return is_answered;
}

bool tp_peer_user(int fd, uid_t *user)
{
    endpoint ours = {.v6 = {0}}, theirs = {.v6 = {0}};
    socklen_t our_size = sizeof ours, their_size = sizeof theirs;
    if (getsockname(fd, &ours.any, &our_size) || getpeername(fd, &theirs.any, &their_size))
        return false;
    struct inet_diag_req_v2 wanted = {.sdiag_family = (__u8)theirs.any.sa_family,
                                      .sdiag_protocol = IPPROTO_TCP,
                                      .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    copy_endpoint(&theirs, &wanted.id.idiag_sport, wanted.id.idiag_src);
    copy_endpoint(&ours, &wanted.id.idiag_dport, wanted.id.idiag_dst);
    struct inet_diag_msg found;
    // A socket that was closed has no inode, and is reported as root's. If it is gone, the kernel offers any
    // socket that listens on its port.
    if (!look_up_socket(wanted, &found) || !found.idiag_inode || found.idiag_state == TCP_LISTEN)
        return false;
    *user = found.idiag_uid;
    return true;
}
