#include "aws/call.h"

#include <stdio.h>

#include "aws/session.h"
#include "aws/signature.h"
#include "aws/text.h"
#include "base/backoff.h"
#include "xml/xml.h"
#include "json/tree.h"

enum {
    /* Tries that time out make few pauses, so the clock ends them: this long after the patience would. */
    OVERTIME_MS = 3000,
};

/* With these the server says that it did nothing, and that the same request may do later. */
static const char *const postponements[] = {"ConditionalRequestConflict",
                                            "OperationAborted",
                                            "RequestTimeout",
                                            "SlowDown",
                                            "Throttling",
                                            "ThrottlingException",
                                            "ThrottledException",
                                            "TooManyRequestsException",
                                            "RequestLimitExceeded",
                                            "IDPCommunicationError",
                                            "BadDigest",
                                            "XAmzContentSHA256Mismatch",
                                            "XAmzContentChecksumMismatch",
                                            "IncompleteBody",
                                            NULL};
static const char *const breakdowns[] = {"InternalError",
                                         "InternalFailure",
                                         "InternalServiceException",
                                         "OperationTimeoutException",
                                         "ServiceUnavailable",
                                         NULL};
static const char *const expiries[] = {"ExpiredToken",
                                       "ExpiredTokenException",
                                       "TokenRefreshRequired",
                                       "InvalidToken",
                                       "InvalidTokenId",
                                       "InvalidAccessKeyId",
                                       "InvalidClientTokenId",
                                       "UnrecognizedClientException",
                                       NULL};

static bool says_any(const tarn_aws_answer *answer, const char *const *codes)
{
    while (*codes && !tarn_aws_says(answer, *codes))
        codes++;
    return *codes != NULL;
}

static void note(tarn_aws_answer *answer, const char *code, const char *message)
{
    code = code ? code : "";
    code = strchr(code, '#') ? strchr(code, '#') + 1 : code;
    snprintf(answer->code, sizeof answer->code, "%.*s", (int)strcspn(code, ":"), code);
    /* After its first line, a complaint about a signature quotes the request. */
    snprintf(answer->message, sizeof answer->message, "%.*s", message ? (int)strcspn(message, "\r\n") : 0,
             message ? message : "");
}

static tarn_status read_xml_error(tarn_aws_answer *answer, bool must_be_xml, tarn_error *err)
{
    tarn_arena arena = {0};
    const tarn_xml *root = NULL;
    tarn_status rc = tarn_xml_parse(tarn_buf_bytes(&answer->http.body), &arena, &root, err);
    const tarn_xml *error = root && strcmp(root->name, "Error") == 0 ? root : tarn_xml_child(root, "Error");
    const char *region = tarn_xml_child_text(error, "Region");
    if (error)
        note(answer, tarn_xml_child_text(error, "Code"), tarn_xml_child_text(error, "Message"));
    else if (!root && must_be_xml)
        note(answer, "InternalError", "the answer broke off");
    snprintf(answer->region, sizeof answer->region, "%s", region ? region : "");
    tarn_arena_dispose(&arena);
    return rc == TARN_NOMEM ? rc : TARN_OK;
}

static void read_json_error(tarn_aws_answer *answer)
{
    char type[128];
    json_t *root = tarn_json_tree(tarn_buf_bytes(&answer->http.body), 0, &(json_error_t){0});
    const char *code = tarn_aws_member(root, "__type"), *message = tarn_aws_member(root, "message");
    snprintf(type, sizeof type, "%.*s", TARN_SHOW(tarn_http_header(&answer->http, "x-amzn-ErrorType")));
    note(answer, code ? code : type, message ? message : tarn_aws_member(root, "Message"));
    json_decref(root);
}

static tarn_status read_error(const tarn_aws_call *call, const tarn_aws_credentials *credentials,
                              tarn_aws_answer *answer, tarn_error *err)
{
    bool is_success = answer->http.status / 100 == 2;
    tarn_status rc = TARN_OK;
    if (is_success && !call->may_fail_late)
        return TARN_OK;
    if (tarn_bytes_starts(tarn_buf_bytes(&answer->http.body), tarn_bytes_of("{")))
        read_json_error(answer);
    else
        rc = read_xml_error(answer, is_success, err);
    tarn_aws_cut_at(answer->message, credentials->token);
    tarn_aws_cut_at(answer->message, "Credential=");
    tarn_aws_cut_at(answer->message, "Signature=");
    size_t size = strlen(answer->message);
    if (size > 0 && answer->message[size - 1] == '.')
        answer->message[--size] = '\0';
    bool is_about_key = answer->http.status == 403 || says_any(answer, expiries) ||
                        tarn_aws_says(answer, "AccessDeniedException") ||
                        tarn_aws_says(answer, "InvalidSignatureException");
    if (is_about_key && credentials->origin[0])
        snprintf(answer->message + size, sizeof answer->message - size, "%sthe credentials are from %s",
                 size ? "; " : "", credentials->origin);
    return rc;
}

static tarn_status try_once(tarn_aws *aws, const tarn_aws_call *call, const tarn_aws_credentials *credentials,
                            tarn_aws_answer *answer, tarn_error *err)
{
    tarn_http_request request = call->request;
    tarn_strings lines = {0};
    tarn_status rc = TARN_OK;
    answer->code[0] = answer->message[0] = answer->region[0] = '\0';
    answer->http.may_pass = false;
    if (!call->is_anonymous) {
        rc =
            tarn_aws_sign_headers(&(tarn_aws_signer){credentials, call->service, call->region, tarn_now_ms()},
                                  &request, &lines, err);
        if (rc == TARN_OK &&
            (rc = tarn_allocated(TARN_RESERVE(lines.items, lines.capacity, lines.count + 1), err)) == TARN_OK)
            lines.items[lines.count] = NULL;
        request.headers = (const char *const *)lines.items;
    }
    request.authorities = tarn_aws_setting(aws, "AWS_CA_BUNDLE", "ca_bundle");
    if (rc == TARN_OK)
        rc = tarn_http_send(aws->first->http, &request, &answer->http, err);
    tarn_strings_dispose(&lines);
    if (rc == TARN_OK && read_error(call, credentials, answer, err) != TARN_OK)
        rc = tarn_fail(err, TARN_COMMIT_UNKNOWN, "%s", err->message);
    return rc;
}

tarn_status tarn_aws_refusal(const char *url, const tarn_aws_answer *answer, tarn_status status,
                             tarn_error *err)
{
    const char *server = strstr(url, "://") + strlen("://");
    int size = (int)strcspn(server, "/?");
    if (!answer->code[0])
        return tarn_fail(err, status, "%.*s answered with HTTP status %d%s%s", size, server,
                         answer->http.status, answer->message[0] ? ": " : "", answer->message);
    return tarn_fail(err, status, "%.*s answered %s%s%s", size, server, answer->code,
                     answer->message[0] ? ": " : "", answer->message);
}

/* TARN_OK if the answer is final, and else the status of a failure that may pass. */
static tarn_status judge(const tarn_aws_call *call, tarn_aws_answer *answer, tarn_error *err)
{
    int status = answer->http.status;
    bool is_postponed = says_any(answer, postponements) || status == 429;
    bool is_broken = !is_postponed && (tarn_http_is_busy(status) || says_any(answer, breakdowns));
    /* A proxy gives a bare 502 or 503 for a mistyped host too. */
    if (!is_broken || answer->code[0])
        *call->has_answered = true;
    if (!is_postponed && !is_broken)
        return TARN_OK;
    answer->http.may_pass = true;
    return tarn_aws_refusal(call->request.url, answer, is_broken ? TARN_COMMIT_UNKNOWN : TARN_IO, err);
}

static bool pause_for(const tarn_aws_call *call, tarn_backoff *backoff, int64_t start_ms, bool *was_known)
{
    *was_known |= *call->has_answered;
    int64_t patience_ms = *was_known ? TARN_PATIENCE_MS : TARN_PATIENCE_AT_FIRST_MS;
    if (tarn_monotonic_ms() - start_ms < patience_ms + OVERTIME_MS &&
        tarn_backoff_pause(backoff, patience_ms))
        return true;
    *call->has_answered = false; /* So that tidying up does not wait as long again for each file. */
    return false;
}

tarn_status tarn_aws_send(tarn_aws *aws, const tarn_aws_call *call, tarn_aws_answer *answer, tarn_error *err)
{
    tarn_aws_credentials own = {0};
    tarn_backoff backoff = {0};
    int64_t start_ms = tarn_monotonic_ms();
    bool uses_own = !call->is_anonymous && !call->credentials, may_renew = uses_own, was_known = false;
    tarn_status rc;
    answer->is_in_doubt = false;
    while ((rc = uses_own ? tarn_aws_current(aws, &own, err) : TARN_OK) == TARN_OK) {
        rc = try_once(aws, call, call->credentials ? call->credentials : &own, answer, err);
        if (rc == TARN_OK && may_renew && says_any(answer, expiries) && tarn_aws_renew(aws, &own)) {
            may_renew = false;
            continue;
        }
        if (rc == TARN_OK && (rc = judge(call, answer, err)) == TARN_OK)
            break;
        answer->is_in_doubt |= rc == TARN_COMMIT_UNKNOWN;
        if (!answer->http.may_pass || (answer->is_in_doubt && !call->is_repeatable) ||
            !pause_for(call, &backoff, start_ms, &was_known))
            break;
    }
    tarn_aws_credentials_dispose(&own);
    return rc != TARN_OK && answer->is_in_doubt ? tarn_fail(err, TARN_COMMIT_UNKNOWN, "%s", err->message)
                                                : rc;
}
