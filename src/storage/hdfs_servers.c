/* From the authority of an hdfs:// URI, which names an RPC port or a nameservice, to web servers. */
#include <stdio.h>
#include <strings.h>

#include "base/runtime.h"
#include "storage/hdfs_site.h"
#include "storage/uri.h"

#define RPC_PORT ":8020"

/* What follows a setting's name: "", ".NAMESERVICE" or ".NAMESERVICE.NAMENODE". */
typedef struct suffix {
    char text[256];
} suffix;

/* Of a list with commas. Empty at its end. */
static tarn_bytes next_item(const char **list)
{
    static const char separators[] = ", \t\r\n";
    *list += strspn(*list, separators);
    tarn_bytes item = tarn_bytes_over(*list, strcspn(*list, separators));
    *list += item.size;
    return item;
}

static tarn_bytes host_of(tarn_bytes address)
{
    const uint8_t *colon = address.size ? memrchr(address.data, ':', address.size) : NULL;
    if (colon && address.data[address.size - 1] != ']')
        address.size = (size_t)(colon - address.data);
    return address;
}

static tarn_bytes port_of(tarn_bytes address, const char *otherwise)
{
    tarn_bytes port = tarn_bytes_after(address, host_of(address).size);
    return port.size ? port : tarn_bytes_of(otherwise);
}

static bool is_same_host(tarn_bytes one, tarn_bytes other)
{
    size_t size = host_of(one).size;
    return size > 0 && size == host_of(other).size &&
           strncasecmp((const char *)one.data, (const char *)other.data, size) == 0;
}

static bool is_same_address(tarn_bytes one, tarn_bytes other)
{
    return is_same_host(one, other) && tarn_bytes_equal(port_of(one, RPC_PORT), port_of(other, RPC_PORT));
}

static tarn_bytes default_authority(const tarn_hdfs_site *site)
{
    const char *text = tarn_hdfs_site_get(site, "fs.defaultFS");
    tarn_uri uri = tarn_uri_split(text[0] ? text : tarn_hdfs_site_get(site, "fs.default.name"));
    return uri.kind == TARN_URI_HDFS ? uri.authority : tarn_bytes_of("");
}

tarn_status tarn_hdfs_site_complete(const tarn_hdfs_site *site, tarn_bytes *authority, tarn_error *err)
{
    if (authority->size == 0 && (*authority = default_authority(site)).size == 0)
        return tarn_fail(err, TARN_INVALID,
                         "hdfs:/// names no NameNode, and neither does fs.defaultFS; set HADOOP_CONF_DIR");
    return TARN_OK;
}

/* Sets `*out` to that of the service's NameNode at `index`, if it has so many. */
static bool find_node(const tarn_hdfs_site *site, tarn_bytes service, size_t index, suffix *out)
{
    const char *ids = tarn_hdfs_site_get(site, "dfs.ha.namenodes.%.*s", TARN_SHOW(service));
    bool has_ids = ids[0] != '\0';
    tarn_bytes id = next_item(&ids);
    for (size_t i = 0; i < index; i++)
        id = next_item(&ids);
    snprintf(out->text, sizeof out->text, ".%.*s%s%.*s", TARN_SHOW(service), has_ids ? "." : "",
             TARN_SHOW(id));
    return has_ids ? id.size > 0 : index == 0;
}

static tarn_bytes rpc_address(const tarn_hdfs_site *site, const char *node)
{
    return tarn_bytes_of(tarn_hdfs_site_get(site, "dfs.namenode.rpc-address%s", node));
}

/* The nameservice of that name, or with a NameNode at that address. Empty if there is none. */
static tarn_bytes find_service(const tarn_hdfs_site *site, tarn_bytes authority)
{
    const char *services = tarn_hdfs_site_get(site, "dfs.nameservices");
    tarn_bytes service, name = host_of(authority);
    suffix node;
    if (tarn_hdfs_site_get(site, "dfs.ha.namenodes.%.*s", TARN_SHOW(name))[0])
        return name;
    while ((service = next_item(&services)).size && !tarn_bytes_equal(service, name))
        for (size_t i = 0; find_node(site, service, i, &node); i++)
            if (is_same_address(rpc_address(site, node.text), authority))
                return service;
    return service;
}

/* `node` is NULL if no setting describes the NameNode at `rpc`. */
static tarn_status add_server(const tarn_hdfs_site *site, const char *node, tarn_bytes rpc, tarn_strings *out,
                              tarn_error *err)
{
    bool is_secure = strncasecmp(tarn_hdfs_site_get(site, "dfs.http.policy"), "HTTPS_ONLY", 11) == 0;
    const char *scheme = is_secure ? "https" : "http";
    const char *own = node ? tarn_hdfs_site_get(site, "dfs.namenode.%s-address%s", scheme, node) : "";
    const char *common = tarn_hdfs_site_get(site, "dfs.namenode.%s-address", scheme);
    tarn_bytes web = tarn_bytes_of(own[0] ? own : common), host = host_of(web);
    if (!own[0] || tarn_bytes_is(host, "0.0.0.0") || tarn_bytes_is(host, "[::]"))
        host = host_of(rpc);
    if (host.size == 0)
        return tarn_fail(err, TARN_INVALID, "Hadoop's settings lack dfs.namenode.%s-address%s", scheme,
                         node ? node : "");
    tarn_bytes port = port_of(web, is_secure ? ":9871" : ":9870");
    char *url = tarn_sprintf("%s://%.*s%.*s", scheme, (int)host.size, host.data, TARN_SHOW(port));
    bool ok = url && tarn_strings_add(out, tarn_bytes_of(url));
    tarn_free(url);
    return tarn_allocated(ok, err);
}

tarn_status tarn_hdfs_site_servers(const tarn_hdfs_site *site, tarn_bytes authority, tarn_strings *out,
                                   tarn_error *err)
{
    tarn_status rc = tarn_hdfs_site_complete(site, &authority, err);
    if (rc != TARN_OK)
        return rc;
    tarn_bytes service = find_service(site, authority);
    if (service.size == 0) {
        bool is_described = is_same_address(authority, default_authority(site)) ||
                            is_same_address(authority, rpc_address(site, ""));
        return add_server(site, is_described ? "" : NULL, authority, out, err);
    }
    suffix node;
    for (size_t i = 0; rc == TARN_OK && find_node(site, service, i, &node); i++)
        rc = add_server(site, node.text, rpc_address(site, node.text), out, err);
    if (rc == TARN_OK && out->count == 0)
        return tarn_fail(err, TARN_INVALID, "dfs.ha.namenodes.%.*s is an empty list", TARN_SHOW(service));
    return rc;
}
