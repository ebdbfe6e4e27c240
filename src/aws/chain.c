/* Which source of credentials is set up. The files are read anew each time, since other tools rewrite them.
 */
#include <stdio.h>
#include <strings.h>

#include "aws/environment.h"
#include "aws/session.h"

enum {
    MOST_ROLES = 8 /* That assume one another. */
};

typedef struct search {
    tarn_aws *aws;
    tarn_aws_profiles profiles;
} search;

static tarn_status from_environment(tarn_aws_credentials *out, tarn_error *err)
{
    const char *key_id = tarn_aws_variable("AWS_ACCESS_KEY_ID");
    const char *secret = tarn_aws_variable("AWS_SECRET_ACCESS_KEY");
    if (!key_id || !secret)
        return tarn_fail(err, TARN_MISUSE, "%s is not set",
                         key_id ? "AWS_SECRET_ACCESS_KEY" : "AWS_ACCESS_KEY_ID");
    return tarn_aws_credentials_set(out, key_id, secret, tarn_aws_variable("AWS_SESSION_TOKEN"), 0, err);
}

static const char *get(const search *self, const char *name, const char *key)
{
    return tarn_aws_profile_get(&self->profiles, name, key);
}

static bool uses_sso(const search *self, const char *name)
{
    return get(self, name, "sso_session") || get(self, name, "sso_start_url");
}

static bool has_key(const search *self, const char *name)
{
    return get(self, name, "aws_access_key_id") || get(self, name, "aws_secret_access_key");
}

static bool has_credentials(const search *self, const char *name)
{
    return has_key(self, name) || get(self, name, "role_arn") || get(self, name, "credential_process") ||
           uses_sso(self, name);
}

static tarn_status from_key(const search *self, const char *name, tarn_aws_credentials *out, tarn_error *err)
{
    const char *key_id = get(self, name, "aws_access_key_id"),
               *secret = get(self, name, "aws_secret_access_key");
    if (!key_id || !secret)
        return tarn_fail(err, TARN_MISUSE, "it has no %s",
                         key_id ? "aws_secret_access_key" : "aws_access_key_id");
    return tarn_aws_credentials_set(out, key_id, secret, get(self, name, "aws_session_token"), 0, err);
}

static tarn_status refuse_prompt(const char *what, const char *name, tarn_error *err)
{
    return tarn_fail(err, TARN_MISUSE,
                     "tarn does not sign in with %s; use a second profile with \"credential_process = aws "
                     "configure export-credentials --profile %s\"",
                     what, name);
}

static tarn_status from_profile(const search *self, const char *name, int depth, tarn_aws_credentials *out,
                                tarn_error *err);

static tarn_status from_source(const search *self, const char *name, int depth, tarn_aws_credentials *out,
                               tarn_error *err)
{
    const char *profile = get(self, name, "source_profile"), *source = get(self, name, "credential_source");
    if (!profile == !source)
        return tarn_fail(err, TARN_MISUSE, "role_arn needs either source_profile or credential_source");
    if (profile && depth == MOST_ROLES)
        return tarn_fail(err, TARN_MISUSE, "source_profile leads round in a circle");
    if (profile && from_profile(self, profile, depth + 1, out, err) != TARN_OK)
        return depth == 0 ? tarn_wrap(err, "source_profile %s", profile) : tarn_error_status(err);
    if (profile)
        return TARN_OK;
    if (strcasecmp(source, "Environment") == 0)
        return from_environment(out, err);
    if (strcasecmp(source, "EcsContainer") == 0)
        return tarn_aws_from_container(self->aws, out, err);
    if (strcasecmp(source, "Ec2InstanceMetadata") == 0)
        return tarn_aws_from_instance(self->aws, out, err);
    return tarn_fail(err, TARN_MISUSE,
                     "credential_source must be Environment, EcsContainer or Ec2InstanceMetadata");
}

static tarn_status from_role(const search *self, const char *name, int depth, tarn_aws_credentials *out,
                             tarn_error *err)
{
    tarn_aws_credentials source = {0};
    tarn_aws_role role = {.arn = get(self, name, "role_arn"),
                          .session_name = get(self, name, "role_session_name"),
                          .external_id = get(self, name, "external_id"),
                          .duration_s = get(self, name, "duration_seconds"),
                          .token_file = get(self, name, "web_identity_token_file")};
    if (get(self, name, "mfa_serial"))
        return refuse_prompt("MFA", name, err);
    role.source = role.token_file ? NULL : &source;
    tarn_status rc = role.source ? from_source(self, name, depth, &source, err) : TARN_OK;
    if (rc == TARN_OK)
        rc = tarn_aws_from_role(self->aws, &role, out, err);
    tarn_aws_credentials_dispose(&source);
    return rc;
}

static tarn_status from_profile(const search *self, const char *name, int depth, tarn_aws_credentials *out,
                                tarn_error *err)
{
    const char *command = get(self, name, "credential_process");
    if (!tarn_aws_profile_exists(&self->profiles, name))
        return tarn_fail(err, TARN_MISUSE, "neither AWS's config file nor its credentials file has it");
    /* As a source, a profile gives its key. That is how one can be its own. */
    if (get(self, name, "role_arn") && (depth == 0 || !has_key(self, name)))
        return from_role(self, name, depth, out, err);
    if (!has_key(self, name) && command)
        return tarn_aws_from_process(command, out, err);
    if (!has_key(self, name) && uses_sso(self, name))
        return refuse_prompt("SSO", name, err);
    return from_key(self, name, out, err);
}

static tarn_status from_web_identity(tarn_aws *aws, tarn_aws_credentials *out, tarn_error *err)
{
    const tarn_aws_role role = {.arn = tarn_aws_variable("AWS_ROLE_ARN"),
                                .session_name = tarn_aws_variable("AWS_ROLE_SESSION_NAME"),
                                .token_file = tarn_aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE")};
    return role.arn ? tarn_aws_from_role(aws, &role, out, err)
                    : tarn_fail(err, TARN_MISUSE, "AWS_ROLE_ARN is not set");
}

tarn_status tarn_aws_from_chain(tarn_aws *aws, tarn_aws_credentials *out, tarn_error *err)
{
    search self = {.aws = aws};
    const char *name = tarn_aws_profile_name(), *origin;
    char profile[sizeof out->origin];
    snprintf(profile, sizeof profile, "the profile %s", name);
    tarn_status rc = tarn_aws_profiles_load(&self.profiles, err);
    bool is_missing = strcmp(name, "default") != 0 && !tarn_aws_profile_exists(&self.profiles, name);
    if (rc != TARN_OK) {
        origin = profile;
    } else if (tarn_aws_variable("AWS_ACCESS_KEY_ID") || tarn_aws_variable("AWS_SECRET_ACCESS_KEY")) {
        origin = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
        rc = from_environment(out, err);
    } else if (is_missing || has_credentials(&self, name)) {
        origin = profile;
        rc = from_profile(&self, name, 0, out, err);
    } else if (tarn_aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE")) {
        origin = "AWS_WEB_IDENTITY_TOKEN_FILE";
        rc = from_web_identity(aws, out, err);
    } else if (tarn_aws_is_in_container()) {
        origin = "the container's role";
        rc = tarn_aws_from_container(aws, out, err);
    } else {
        origin = "the instance's role";
        rc = tarn_aws_from_instance(aws, out, err);
        if (rc != TARN_OK && rc != TARN_NOMEM) {
            tarn_aws_profiles_dispose(&self.profiles);
            return tarn_fail(err, TARN_MISUSE,
                             "found no AWS credentials in the environment, %s or %s (%s); set "
                             "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
                             profile, origin, err->message);
        }
    }
    tarn_aws_profiles_dispose(&self.profiles);
    snprintf(out->origin, sizeof out->origin, "%s", origin);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "AWS credentials from %s", origin);
}
