/* Where the server listens. */
#pragma once

#include "base/error.h"

typedef struct tarn_address {
    char host[256]; /* A name or a number, without brackets. Empty for no server. */
    uint16_t port;
} tarn_address;

/* Takes "HOST:PORT", "[IPV6]:PORT", or for loopback "PORT" or ":PORT". It looks no name up. */
TARN_NODISCARD tarn_status tarn_address_parse(const char *text, tarn_address *out, tarn_error *err);
/* Opens a listening socket, which the caller closes. Of a name's addresses it prefers IPv4. */
TARN_NODISCARD tarn_status tarn_address_listen(const tarn_address *address, int *socket_out,
                                               bool *is_loopback, tarn_error *err);
/* Whether a Host header gives the address's own name, localhost or a number: nothing that a stranger's DNS
 * could have pointed here. */
bool tarn_address_is_meant(const tarn_address *address, const char *host_header);
