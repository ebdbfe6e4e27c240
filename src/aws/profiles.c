#include "aws/profiles.h"

#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include "aws/environment.h"
#include "base/runtime.h"

/* Each section also has one with an empty key, so that an empty section exists. */
typedef struct tarn_aws_property {
    const char *kind, *section, *key, *value;
    struct tarn_aws_property *older;
} property;

typedef struct parser {
    tarn_aws_profiles *profiles;
    bool is_config;
    const char *kind, *section;
    const char *parent; /* The last key with no value, under which deeper lines nest. */
    size_t parent_indent;
} parser;

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t size = strlen(text); size > 0 && (text[size - 1] == ' ' || text[size - 1] == '\t');)
        text[--size] = '\0';
    return text;
}

static char *unquote(char *text)
{
    size_t size = strlen(text);
    if (size < 2 || (text[0] != '"' && text[0] != '\'') || strchr(text + 1, text[0]) != text + size - 1)
        return text;
    text[size - 1] = '\0';
    return text + 1;
}

static tarn_status add(parser *self, const char *key, const char *value, tarn_error *err)
{
    property *added = key ? tarn_arena_alloc(&self->profiles->arena, 1, sizeof *added) : NULL;
    if (!added)
        return tarn_nomem(err);
    *added = (property){self->kind, self->section, key, value, self->profiles->newest};
    self->profiles->newest = added;
    return TARN_OK;
}

static tarn_status parse_section(parser *self, char *line, tarn_error *err)
{
    char *end = strchr(line, ']');
    if (!end)
        return tarn_fail(err, TARN_MISUSE, "a section's name lacks its ]");
    *end = '\0';
    char *name = trim(line + 1), *space = name + strcspn(name, " \t");
    self->kind = "profile";
    if (self->is_config && *space) {
        *space = '\0';
        self->kind = name;
        name = trim(space + 1);
    }
    self->section = unquote(name);
    self->parent = NULL;
    return add(self, "", "", err);
}

static const char *nested_key(parser *self, const char *key)
{
    size_t size = strlen(self->parent);
    char *joined = tarn_arena_alloc(&self->profiles->arena, size + strlen(key) + 2, 1);
    if (joined)
        stpcpy(stpcpy(stpcpy(joined, self->parent), "."), key);
    return joined;
}

static tarn_status parse_property(parser *self, char *line, size_t indent, tarn_error *err)
{
    char *value = strpbrk(line, "=:");
    if (!self->section || !value)
        return tarn_fail(err, TARN_MISUSE, "expected %s", self->section ? "name = value" : "a [section]");
    *value++ = '\0';
    const char *key = trim(line);
    if (strcasecmp(key, "credential_process") == 0) /* Its quotes and comments are the shell's. */
        return add(self, key, trim(value), err);
    for (char *at = value; *at; at++)
        if ((*at == ' ' || *at == '\t') && (at[1] == '#' || at[1] == ';'))
            at[1] = '\0';
    value = unquote(trim(value));
    if (self->parent && indent > self->parent_indent)
        return add(self, nested_key(self, key), value, err);
    self->parent = value[0] ? NULL : key;
    self->parent_indent = indent;
    return add(self, key, value, err);
}

static tarn_status parse(parser *self, tarn_bytes file, const char *path, tarn_error *err)
{
    if (file.size > 0 && memchr(file.data, '\0', file.size))
        return tarn_fail(err, TARN_MISUSE, "%s is not UTF-8 text; save it as that", path);
    if (tarn_bytes_starts(file, tarn_bytes_of("\xEF\xBB\xBF")))
        file = tarn_bytes_after(file, 3);
    char *rest = tarn_arena_copy(&self->profiles->arena, file);
    if (!rest)
        return tarn_nomem(err);
    for (size_t number = 1; *rest; number++) {
        char *line = rest, *end = line + strcspn(line, "\r\n");
        rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
        *end = '\0';
        char *text = trim(line);
        if (!text[0] || text[0] == '#' || text[0] == ';')
            continue;
        if ((text[0] == '[' ? parse_section(self, text, err)
                            : parse_property(self, text, (size_t)(text - line), err)) != TARN_OK)
            return tarn_wrap(err, "%s, line %zu", path, number);
    }
    return TARN_OK;
}

static char *expand_home(const char *path)
{
    if (strncmp(path, "~/", 2) != 0)
        return tarn_strdup(path);
    char room[4096];
    struct passwd user, *found = NULL;
    const char *home = tarn_aws_variable("HOME");
    if (!home && getpwuid_r(getuid(), &user, room, sizeof room, &found) == 0 && found)
        home = found->pw_dir;
    return tarn_sprintf("%s%s", home ? home : "", path + 1);
}

static tarn_status load(parser self, const char *variable, const char *usual_path, tarn_error *err)
{
    tarn_buf file = {0};
    const char *chosen = tarn_aws_variable(variable);
    char *path = expand_home(chosen ? chosen : usual_path);
    /* A service often runs with the HOME of another user, which it may not enter. */
    bool is_absent = path && !chosen && access(path, F_OK) != 0;
    tarn_status rc = !path       ? tarn_nomem(err)
                     : is_absent ? TARN_NOT_FOUND
                                 : tarn_aws_read_file(path, &file, err);
    if (rc == TARN_OK)
        rc = parse(&self, tarn_buf_bytes(&file), path, err);
    tarn_free(path);
    tarn_buf_dispose(&file);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

tarn_status tarn_aws_profiles_load(tarn_aws_profiles *profiles, tarn_error *err)
{
    tarn_status rc =
        load((parser){.profiles = profiles, .is_config = true}, "AWS_CONFIG_FILE", "~/.aws/config", err);
    if (rc == TARN_OK)
        rc = load((parser){.profiles = profiles}, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", err);
    return rc;
}

void tarn_aws_profiles_dispose(tarn_aws_profiles *profiles)
{
    tarn_arena_dispose(&profiles->arena);
    profiles->newest = NULL;
}

const char *tarn_aws_profile_name(void)
{
    const char *name = tarn_aws_variable("AWS_PROFILE");
    name = name ? name : tarn_aws_variable("AWS_DEFAULT_PROFILE");
    return name ? name : "default";
}

static const property *find(const tarn_aws_profiles *profiles, const char *kind, const char *name,
                            const char *key)
{
    const property *at = profiles->newest;
    while (at &&
           (strcmp(at->section, name) != 0 || strcmp(at->kind, kind) != 0 || strcasecmp(at->key, key) != 0))
        at = at->older;
    return at;
}

static const char *value_of(const property *found)
{
    return found && found->value[0] ? found->value : NULL;
}

bool tarn_aws_profile_exists(const tarn_aws_profiles *profiles, const char *name)
{
    return find(profiles, "profile", name, "") != NULL;
}

const char *tarn_aws_profile_get(const tarn_aws_profiles *profiles, const char *name, const char *key)
{
    return value_of(find(profiles, "profile", name, key));
}

const char *tarn_aws_services_get(const tarn_aws_profiles *profiles, const char *name, const char *key)
{
    return value_of(find(profiles, "services", name, key));
}
