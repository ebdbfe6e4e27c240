/* As much of S3's API as src/storage/s3*.c use for small files. */
#include <time.h>

#include "aws/text.h"
#include "servers.h"
#include "world.h"

#define LABEL "x-amz-meta-"

typedef struct object {
    const char *key, *label;
    tarn_bytes data;
    char modified[sizeof "2024-05-06T09:00:00Z"];
} object;

static struct {
    object **objects; /* By key. */
    size_t count, capacity;
} self;

void sim_bucket_begin(void)
{
    memset(&self, 0, sizeof self);
}

/* Of the first key that is not less. */
static size_t place_of(const char *key)
{
    size_t low = 0;
    for (size_t high = self.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(self.objects[middle]->key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static object *find(const char *key)
{
    size_t place = place_of(key);
    return place < self.count && strcmp(self.objects[place]->key, key) == 0 ? self.objects[place] : NULL;
}

static void drop(const char *key)
{
    size_t place = place_of(key);
    if (find(key))
        memmove(self.objects + place, self.objects + place + 1, (--self.count - place) * sizeof(object *));
}

static void store(const char *key, tarn_bytes data, const char *label)
{
    drop(key);
    if (self.count == self.capacity) {
        object **grown = sim_alloc((self.capacity = self.capacity * 2 + 64) * sizeof(object *));
        self.objects = self.count ? memcpy(grown, self.objects, self.count * sizeof(object *)) : grown;
    }
    object *added = sim_alloc(sizeof *added);
    *added = (object){sim_copy(tarn_bytes_of(key)), label ? sim_copy(tarn_bytes_of(label)) : NULL,
                      .data = tarn_bytes_over(sim_copy(data), data.size)};
    time_t now = sim_wall_us() / SIM_SECOND;
    strftime(added->modified, sizeof added->modified, "%FT%TZ", gmtime(&now));
    size_t place = place_of(key);
    memmove(self.objects + place + 1, self.objects + place, (self.count++ - place) * sizeof(object *));
    self.objects[place] = added;
}

/* The whole line, or NULL. */
static const char *header(const tarn_http_request *request, const char *start)
{
    for (size_t i = 0; request->headers && request->headers[i]; i++)
        if (strncmp(request->headers[i], start, strlen(start)) == 0)
            return request->headers[i];
    return NULL;
}

static const char *unescape(const char *text, const char *ends, tarn_buf *out)
{
    tarn_buf_clear(out);
    tarn_aws_unescape(out, tarn_bytes_over(text, strcspn(text, ends)), false);
    return tarn_buf_string(out);
}

static void refuse(int status, const char *code, tarn_http_response *out)
{
    out->status = status;
    tarn_buf_printf(&out->body, "<Error><Code>%s</Code></Error>", code);
}

static void list(const char *prefix, tarn_buf *out)
{
    tarn_bytes folder = tarn_bytes_of("/");
    tarn_buf_text(out, "<ListBucketResult>");
    for (size_t i = place_of(prefix); i < self.count; i++) {
        const object *at = self.objects[i];
        if (strncmp(at->key, prefix, strlen(prefix)) != 0)
            break;
        const char *slash = strchr(at->key + strlen(prefix), '/');
        if (!slash) {
            tarn_buf_printf(
                out, "<Contents><Key>%s</Key><Size>%zu</Size><LastModified>%s</LastModified></Contents>",
                at->key, at->data.size, at->modified);
        } else if (!tarn_bytes_starts(tarn_bytes_of(at->key), folder)) {
            folder = tarn_bytes_over(at->key, (size_t)(slash + 1 - at->key));
            tarn_buf_printf(out, "<CommonPrefixes><Prefix>%.*s</Prefix></CommonPrefixes>", (int)folder.size,
                            at->key);
        }
    }
    tarn_buf_text(out, "</ListBucketResult>");
}

static void drop_all(const char *xml, tarn_buf *scratch, tarn_buf *out)
{
    while ((xml = strstr(xml, "<Key>")))
        drop(unescape(xml += strlen("<Key>"), "<", scratch));
    tarn_buf_text(out, "<DeleteResult/>");
}

/* A store may answer a range with the whole. */
static void get(const char *key, bool has_body, tarn_http_response *out)
{
    const object *found = find(key);
    if (!found) {
        refuse(404, "NoSuchKey", out);
        return;
    }
    if (found->label)
        tarn_buf_printf(&out->headers, "%s\r\n", found->label);
    if (has_body)
        tarn_buf_add(&out->body, found->data);
}

static void put(const char *key, const tarn_http_request *request, tarn_http_response *out)
{
    const char *source = header(request, "x-amz-copy-source:");
    tarn_buf scratch = {0};
    const object *original =
        source ? find(unescape(strchr(source, '/') + strlen("/" SIM_BUCKET_NAME "/"), "", &scratch)) : NULL;
    tarn_buf_dispose(&scratch);
    if (source && !original) {
        refuse(404, "NoSuchKey", out);
    } else if (header(request, "If-None-Match:") && find(key)) {
        refuse(412, "PreconditionFailed", out);
    } else {
        store(key, original ? original->data : request->body, header(request, LABEL));
        tarn_buf_text(&out->body, original ? "<CopyObjectResult/>" : "");
    }
}

void sim_bucket_serve(const tarn_http_request *request, tarn_http_response *out)
{
    const char *path = request->url + strlen(SIM_BUCKET_SERVER "/" SIM_BUCKET_NAME),
               *method = request->method;
    tarn_buf text = {0};
    out->status = 200;
    if (strstr(path, "?list-type=2"))
        list(unescape(strstr(path, "prefix=") + strlen("prefix="), "&", &text), &out->body);
    else if (strcmp(path, "?delete=") == 0)
        drop_all(sim_copy(request->body), &text, &out->body);
    else if (strchr(path, '?'))
        refuse(501, "NotImplemented", out);
    else if (strcmp(method, "PUT") == 0)
        put(unescape(path + 1, "", &text), request, out);
    else if (strcmp(method, "DELETE") == 0)
        drop(unescape(path + 1, "", &text));
    else
        get(unescape(path + 1, "", &text), strcmp(method, "GET") == 0, out);
    tarn_buf_dispose(&text);
}
