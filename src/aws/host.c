/* Credentials from the host: the agent of an ECS or EKS container, and EC2's instance metadata (IMDSv2). */
#include <arpa/inet.h>
#include <stdio.h>
#include <strings.h>

#include "aws/environment.h"
#include "aws/session.h"
#include "aws/text.h"
#include "base/backoff.h"
#include "json/tree.h"

enum {
    AGENT_TIMEOUT_MS = 5000,
    INSTANCE_TIMEOUT_MS = 1000, /* Outside EC2 nothing answers, and the user waits for the error. */
};

#define ECS_AGENT "169.254.170.2"

tarn_status tarn_aws_from_json(tarn_bytes text, const char *token_key, tarn_aws_credentials *out,
                               tarn_error *err)
{
    json_t *root = tarn_json_tree(text, 0, &(json_error_t){0}); /* Its complaint would quote a secret. */
    const char *key_id = tarn_aws_member(root, "AccessKeyId"),
               *secret = tarn_aws_member(root, "SecretAccessKey");
    const char *expiry = tarn_aws_member(root, "Expiration");
    int64_t expires_ms = 0;
    tarn_status rc;
    if (!key_id || !secret)
        rc = tarn_fail(err, TARN_IO, "it gave no JSON object with AccessKeyId and SecretAccessKey");
    else if (expiry && !tarn_aws_parse_time(expiry, &expires_ms))
        rc = tarn_fail(err, TARN_IO, "its Expiration is not a time such as 2024-05-01T10:00:00Z");
    else
        rc = tarn_aws_credentials_set(out, key_id, secret, tarn_aws_member(root, token_key), expires_ms, err);
    json_decref(root);
    return rc;
}

/* Appends the body of a 200. A server that `is_known` to be there gets a while to come back. */
static tarn_status ask(tarn_aws *aws, const tarn_http_request *request, bool is_known, tarn_buf *out,
                       tarn_error *err)
{
    tarn_http_response response = {0};
    tarn_backoff backoff = {0};
    int64_t end_ms = tarn_monotonic_ms() + TARN_PATIENCE_AT_FIRST_MS + request->timeout_ms;
    tarn_status rc;
    do
        rc = tarn_http_send(aws->first->http, request, &response, err);
    while ((rc == TARN_OK ? tarn_http_is_busy(response.status) : is_known && response.may_pass) &&
           tarn_monotonic_ms() < end_ms && tarn_backoff_pause(&backoff, TARN_PATIENCE_AT_FIRST_MS));
    if (rc == TARN_OK && response.status != 200)
        rc = tarn_fail(err, response.status == 404 ? TARN_NOT_FOUND : TARN_IO,
                       "it answered with HTTP status %d", response.status);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_buf_add(out, tarn_buf_bytes(&response.body)), err);
    tarn_http_response_dispose(&response);
    return rc;
}

bool tarn_aws_is_in_container(void)
{
    return tarn_aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
           tarn_aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

/* Whether a container's token may go to that URL: in clear text it must not leave the host. */
static bool is_agent(const char *url)
{
    static const char *const agents[] = {"localhost", "[::1]", ECS_AGENT, "169.254.170.23", "[fd00:ec2::23]"};
    if (strncasecmp(url, "http://", strlen("http://")) != 0)
        return strncasecmp(url, "https://", strlen("https://")) == 0;
    char host[64];
    uint8_t address[4];
    url += strlen("http://");
    if (url[strcspn(url, "@/?#")] == '@')
        return false;
    snprintf(host, sizeof host, "%.*s", (int)(url[0] == '[' ? strcspn(url, "]") + 1 : strcspn(url, ":/?#")),
             url);
    for (size_t i = 0; i < TARN_COUNT(agents); i++)
        if (strcasecmp(host, agents[i]) == 0)
            return true;
    return inet_pton(AF_INET, host, address) == 1 && address[0] == 127;
}

tarn_status tarn_aws_from_container(tarn_aws *aws, tarn_aws_credentials *out, tarn_error *err)
{
    const char *path = tarn_aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *full = tarn_aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    const char *token = tarn_aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    const char *token_file = tarn_aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    if (!path && (!full || !is_agent(full)))
        return tarn_fail(err, TARN_MISUSE,
                         "AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, or name this host or the agent "
                         "of ECS or EKS");
    tarn_buf url = {0}, header = {0}, body = {0};
    if (path)
        tarn_buf_printf(&url, "http://" ECS_AGENT "/%s", path + (path[0] == '/'));
    else
        tarn_buf_text(&url, full);
    tarn_buf_printf(&header, "Authorization: %s", token && !token_file ? token : "");
    tarn_status rc = token_file ? tarn_aws_read_token(token_file, &header, err) : TARN_OK;
    const char *headers[] = {token || token_file ? tarn_buf_string(&header) : NULL, NULL};
    const tarn_http_request request = {.method = "GET",
                                       .url = tarn_buf_string(&url),
                                       .headers = headers,
                                       .is_direct = true,
                                       .timeout_ms = AGENT_TIMEOUT_MS};
    if (rc == TARN_OK && (rc = tarn_allocated(!url.failed && !header.failed, err)) == TARN_OK)
        rc = ask(aws, &request, true, &body, err);
    if (rc == TARN_OK)
        rc = tarn_aws_from_json(tarn_buf_bytes(&body), "Token", out, err);
    tarn_buf_dispose(&url);
    tarn_buf_dispose(&header);
    tarn_buf_dispose(&body);
    return rc;
}

/* Without a `token` header it asks for a token. */
static tarn_status ask_instance(tarn_aws *aws, const char *token, const char *path, tarn_buf *out,
                                tarn_error *err)
{
    const char *disabled = tarn_aws_variable("AWS_EC2_METADATA_DISABLED");
    if (disabled && strcasecmp(disabled, "true") == 0)
        return tarn_fail(err, TARN_IO, "AWS_EC2_METADATA_DISABLED is true");
    const char *endpoint =
        tarn_aws_setting(aws, "AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint");
    const char *mode =
        tarn_aws_setting(aws, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "ec2_metadata_service_endpoint_mode");
    if (!endpoint)
        endpoint =
            mode && strcasecmp(mode, "IPv6") == 0 ? "http://[fd00:ec2::254]" : "http://169.254.169.254";
    tarn_buf url = {0};
    tarn_status rc = tarn_aws_endpoint(endpoint, "the instance's metadata", NULL, &url, err);
    tarn_buf_printf(&url, "/latest/%s%s", token ? "meta-data/" : "api/token", path);
    const char *headers[] = {token ? token : "X-aws-ec2-metadata-token-ttl-seconds: 300", NULL};
    const tarn_http_request request = {.method = token ? "GET" : "PUT",
                                       .url = tarn_buf_string(&url),
                                       .headers = headers,
                                       .is_direct = true,
                                       .timeout_ms = INSTANCE_TIMEOUT_MS};
    if (rc == TARN_OK && (rc = tarn_buf_status(&url, err)) == TARN_OK)
        rc = ask(aws, &request, token != NULL, out, err);
    tarn_buf_dispose(&url);
    if (rc == TARN_COMMIT_UNKNOWN && !token) /* It took the connection, and its answer was dropped. */
        return tarn_fail(err, TARN_IO, "%s; a container needs a metadata hop limit of 2", err->message);
    return rc;
}

static tarn_status open_session(tarn_aws *aws, tarn_buf *header, tarn_error *err)
{
    tarn_buf_text(header, "X-aws-ec2-metadata-token: ");
    return ask_instance(aws, NULL, "", header, err);
}

tarn_status tarn_aws_instance_metadata(tarn_aws *aws, const char *path, tarn_buf *out, tarn_error *err)
{
    tarn_buf token = {0};
    tarn_status rc = open_session(aws, &token, err);
    if (rc == TARN_OK)
        rc = ask_instance(aws, tarn_buf_string(&token), path, out, err);
    tarn_buf_dispose(&token);
    return rc;
}

tarn_status tarn_aws_from_instance(tarn_aws *aws, tarn_aws_credentials *out, tarn_error *err)
{
    static const char roles[] = "iam/security-credentials/";
    tarn_buf token = {0}, path = {0}, body = {0};
    tarn_status rc = open_session(aws, &token, err);
    if (rc == TARN_OK &&
        (rc = ask_instance(aws, tarn_buf_string(&token), roles, &body, err)) == TARN_NOT_FOUND)
        rc = tarn_fail(err, TARN_IO, "the instance has no role");
    const char *role = tarn_buf_string(&body);
    tarn_buf_text(&path, roles);
    tarn_http_escape(&path, tarn_bytes_over(role, strcspn(role, "\r\n")), "+=,@");
    tarn_buf_clear(&body);
    if (rc == TARN_OK && (rc = tarn_buf_status(&path, err)) == TARN_OK)
        rc = ask_instance(aws, tarn_buf_string(&token), tarn_buf_string(&path), &body, err);
    if (rc == TARN_OK)
        rc = tarn_aws_from_json(tarn_buf_bytes(&body), "Token", out, err);
    tarn_buf_dispose(&token);
    tarn_buf_dispose(&path);
    tarn_buf_dispose(&body);
    return rc;
}
