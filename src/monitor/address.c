#include "monitor/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#define DIGITS "0123456789"

/* Copies the host that `text` starts with, and returns what follows it. NULL if there is none to take. */
static const char *take_host(const char *text, tarn_address *out)
{
    bool has_brackets = *text == '[';
    text += has_brackets;
    size_t size = strcspn(text, has_brackets ? "]" : ":");
    if (size >= sizeof out->host || (has_brackets && (size == 0 || !text[size])))
        return NULL;
    memcpy(out->host, text, size);
    out->host[size] = '\0';
    return text + size + has_brackets;
}

tarn_status tarn_address_parse(const char *text, tarn_address *out, tarn_error *err)
{
    const char *port = text;
    *out = (tarn_address){0};
    if (text[strspn(text, DIGITS)]) {
        port = take_host(text, out);
        if (!port || *port++ != ':' || strchr(port, ':'))
            return tarn_fail(err, TARN_MISUSE, "\"%.80s\" is not PORT, HOST:PORT or [IPV6]:PORT", text);
    }
    long number = port[strspn(port, DIGITS)] ? 0 : strtol(port, NULL, 10);
    if (number < 1 || number > UINT16_MAX)
        return tarn_fail(err, TARN_MISUSE, "the port must be from 1 to 65535, not \"%.80s\"", port);
    out->port = (uint16_t)number;
    if (!out->host[0])
        snprintf(out->host, sizeof out->host, "127.0.0.1");
    return TARN_OK;
}

static bool is_on_loopback(const struct addrinfo *place)
{
    const struct sockaddr_in *four = (const void *)place->ai_addr;
    const struct sockaddr_in6 *six = (const void *)place->ai_addr;
    return place->ai_family == AF_INET ? ntohl(four->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
                                       : IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
}

/* Returns 0 or the errno. */
static int open_socket(const struct addrinfo *place, int *out)
{
    const int yes = 1, no = 0;
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return errno;
    /* A restart must not wait for the last run's connections to time out. */
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        (place->ai_family != AF_INET6 || setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no) == 0) &&
        bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0) {
        *out = fd;
        return 0;
    }
    int error = errno;
    close(fd);
    return error;
}

static tarn_status refuse(const tarn_address *address, const char *why, tarn_error *err)
{
    bool is_ipv6 = strchr(address->host, ':') != NULL;
    return tarn_fail(err, TARN_IO, "cannot listen on %s%s%s:%d: %s", is_ipv6 ? "[" : "", address->host,
                     is_ipv6 ? "]" : "", address->port, why);
}

tarn_status tarn_address_listen(const tarn_address *address, int *socket_out, bool *is_loopback,
                                tarn_error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *places = NULL;
    char port[sizeof "65535"];

    snprintf(port, sizeof port, "%d", address->port);
    int error = getaddrinfo(address->host, port, &hints, &places);
    if (error != 0)
        return refuse(address, gai_strerror(error), err);
    const struct addrinfo *chosen = places;
    for (const struct addrinfo *at = places; chosen->ai_family != AF_INET && at; at = at->ai_next)
        chosen = at->ai_family == AF_INET ? at : chosen;
    *is_loopback = is_on_loopback(chosen);
    error = open_socket(chosen, socket_out);
    freeaddrinfo(places);
    if (error == 0)
        return TARN_OK;
    return refuse(address,
                  error == EADDRINUSE      ? "the port is taken; stop what holds it, or give another"
                  : error == EADDRNOTAVAIL ? "this machine has no such address"
                                           : strerror(error),
                  err);
}

bool tarn_address_is_meant(const tarn_address *address, const char *host_header)
{
    tarn_address named;
    struct in6_addr number;
    return take_host(host_header, &named) &&
           (strcasecmp(named.host, address->host) == 0 || strcasecmp(named.host, "localhost") == 0 ||
            inet_pton(AF_INET, named.host, &number) == 1 || inet_pton(AF_INET6, named.host, &number) == 1);
}
