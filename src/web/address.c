// SPDX-License-Identifier: Apache-2.0
// address.c - opens the listening socket, and tells local requests from foreign ones.
#include "web/address.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

// Splits "host:port" or "[host]:port". False without a port, though *host is set even then.
static bool split_host(tp_str address, tp_str *host, tp_str *port)
{
    if (tp_str_eat(&address, "["))
        return tp_str_cut(address, "]", host, port) && tp_str_eat(port, ":");
    return tp_str_cut(address, ":", host, port);
}

bool tp_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    if (address->sa_family != AF_INET6)
        return false;
    const struct in6_addr *ip = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(ip) || (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == IN_LOOPBACKNET);
}

static tp_error *open_socket(const struct addrinfo *choice, tp_listener *listener)
{
    int fd = socket(choice->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), on = 1;
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[NI_MAXSERV];
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        bind(fd, choice->ai_addr, choice->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV) != 0) {
        tp_error *error = tp_error_errno("cannot listen");
        if (fd >= 0)
            close(fd);
        return error;
    }
    listener->fd = fd;
    listener->is_loopback = tp_is_loopback(choice->ai_addr);
    snprintf(listener->url, sizeof listener->url, strchr(listener->host, ':') ? "http://[%s]:%.5s" : "http://%s:%.5s",
             listener->host, port);
    return NULL;
}

static tp_error *resolve_and_listen(tp_str address, tp_listener *listener)
{
    tp_str host, port;
    if (!split_host(address, &host, &port) || host.size >= sizeof listener->host)
        return tp_error_new(TP_ERR_USAGE, "expected HOST:PORT, such as localhost:8080 or :8080");
    uint64_t number = 0;
    if (port.size && !(tp_parse_uint(port, 10, &number) && number <= UINT16_MAX))
        return tp_error_new(TP_ERR_USAGE, "invalid port number");
    host = host.size ? host : TP_STR("localhost");
    snprintf(listener->host, sizeof listener->host, "%.*s", (int)host.size, host.data);
    char service[NI_MAXSERV];
    snprintf(service, sizeof service, "%u", (unsigned)number);

    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int failure = getaddrinfo(tp_str_is(host, "localhost") ? "127.0.0.1" : listener->host, service, &wanted, &found);
    if (failure)
        return failure == EAI_MEMORY ? tp_error_nomem() : tp_error_new(TP_ERR_IO, "%s", gai_strerror(failure));
    const struct addrinfo *choice = found; // pprof: IPv4 goes first
    while (choice && choice->ai_family != AF_INET)
        choice = choice->ai_next;
    tp_error *error = open_socket(choice ? choice : found, listener);
    freeaddrinfo(found);
    return error;
}

tp_error *tp_listen(const char *address, tp_listener *listener)
{
    *listener = (tp_listener){.fd = -1};
    return tp_error_wrap(resolve_and_listen(tp_str_of(address), listener), "-http=%s", address);
}

bool tp_host_is_local(const tp_listener *listener, const char *host_header)
{
    tp_str host, port;
    split_host(tp_str_of(host_header), &host, &port);
    if (tp_str_is_ignoring_case(host, listener->host))
        return true;
    tp_str_eat_suffix(&host, ".");
    size_t dot = tp_str_find_last_byte(host, '.');
    if (tp_str_is_ignoring_case(dot < host.size ? tp_str_skip(host, dot + 1) : host, "localhost"))
        return true;

    char text[INET6_ADDRSTRLEN];
    struct sockaddr_in v4 = {.sin_family = AF_INET};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6};
    if (snprintf(text, sizeof text, "%.*s", TP_STR_ARGS(host)) >= (int)sizeof text)
        return false;
    return (inet_pton(AF_INET, text, &v4.sin_addr) == 1 && tp_is_loopback((struct sockaddr *)&v4)) ||
           (inet_pton(AF_INET6, text, &v6.sin6_addr) == 1 && tp_is_loopback((struct sockaddr *)&v6));
}

bool tp_is_cross_origin(const char *fetch_site, const char *origin, const char *host)
{
    if (fetch_site) // the browser's own verdict holds even behind a proxy that rewrites Host
        return strcmp(fetch_site, "same-origin") != 0;
    if (!origin)
        return false;
    tp_str authority = tp_str_of(origin);
    bool is_web = tp_str_eat(&authority, "http://") || tp_str_eat(&authority, "https://");
    return !is_web || !host || !tp_str_is_ignoring_case(authority, host);
}
