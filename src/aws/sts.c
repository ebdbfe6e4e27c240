/* Temporary credentials for a role, from the Security Token Service. */
#include "aws/call.h"
#include "aws/environment.h"
#include "aws/session.h"
#include "aws/text.h"
#include "xml/xml.h"

enum {
    TIMEOUT_MS = 30 * 1000
};

static tarn_status write_form(const tarn_aws_role *role, tarn_buf *token, tarn_buf *out, tarn_error *err)
{
    tarn_status rc = role->source ? TARN_OK : tarn_aws_read_token(role->token_file, token, err);
    tarn_aws_parameter(out, "Action", role->source ? "AssumeRole" : "AssumeRoleWithWebIdentity");
    tarn_aws_parameter(out, "Version", "2011-06-15");
    tarn_aws_parameter(out, "RoleArn", role->arn);
    tarn_aws_parameter(out, "RoleSessionName", role->session_name ? role->session_name : "tarn");
    tarn_aws_parameter(out, "DurationSeconds", role->duration_s);
    tarn_aws_parameter(out, role->source ? "ExternalId" : "WebIdentityToken",
                       role->source ? role->external_id : tarn_buf_string(token));
    return rc == TARN_OK ? tarn_allocated(!out->failed && !token->failed, err) : rc;
}

static tarn_status read_credentials(tarn_bytes body, const char *result, tarn_aws_credentials *out,
                                    tarn_error *err)
{
    tarn_arena arena = {0};
    const tarn_xml *root = NULL;
    int64_t expires_ms = 0;
    tarn_status rc = tarn_xml_parse(body, &arena, &root, err);
    const tarn_xml *found = tarn_xml_child(tarn_xml_child(root, result), "Credentials");
    const char *key_id = tarn_xml_child_text(found, "AccessKeyId");
    const char *secret = tarn_xml_child_text(found, "SecretAccessKey");
    if (key_id && secret && tarn_aws_parse_time(tarn_xml_child_text(found, "Expiration"), &expires_ms))
        rc = tarn_aws_credentials_set(out, key_id, secret, tarn_xml_child_text(found, "SessionToken"),
                                      expires_ms, err);
    else if (rc != TARN_NOMEM)
        rc = tarn_fail(err, TARN_IO, "the answer of STS holds no credentials");
    tarn_arena_dispose(&arena);
    return rc;
}

tarn_status tarn_aws_from_role(tarn_aws *aws, const tarn_aws_role *role, tarn_aws_credentials *out,
                               tarn_error *err)
{
    static const char *const headers[] = {"Content-Type: application/x-www-form-urlencoded", NULL};
    const char *region = tarn_aws_given_region(aws) ? tarn_aws_given_region(aws) : "us-east-1";
    tarn_buf url = {0}, token = {0}, form = {0};
    tarn_aws_answer answer = {0};
    atomic_bool has_answered = tarn_aws_must_refresh(aws);
    tarn_status rc = tarn_aws_endpoint(tarn_aws_custom_endpoint(aws, "sts"), "sts", region, &url, err);
    if (rc == TARN_OK)
        rc = write_form(role, &token, &form, err);
    const tarn_aws_call call = {.service = "sts",
                                .region = region,
                                .request = {.method = "POST",
                                            .url = tarn_buf_string(&url),
                                            .headers = headers,
                                            .body = tarn_buf_bytes(&form),
                                            .timeout_ms = TIMEOUT_MS},
                                .is_repeatable = true,
                                .is_anonymous = !role->source,
                                .credentials = role->source,
                                .has_answered = &has_answered};
    if (rc == TARN_OK)
        rc = tarn_aws_send(aws, &call, &answer, err);
    if (rc == TARN_OK && !tarn_aws_succeeded(&answer)) {
        tarn_aws_cut_at(answer.message, tarn_buf_string(&token));
        rc = tarn_aws_refusal(call.request.url, &answer, TARN_IO, err);
    }
    if (rc == TARN_OK)
        rc =
            read_credentials(tarn_buf_bytes(&answer.http.body),
                             role->source ? "AssumeRoleResult" : "AssumeRoleWithWebIdentityResult", out, err);
    tarn_http_response_dispose(&answer.http);
    tarn_buf_dispose(&url);
    tarn_buf_dispose(&token);
    tarn_buf_dispose(&form);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "assume the role %s", role->arn);
}
