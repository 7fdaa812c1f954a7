#include "fleet/s3/client.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>

#include "base/number.h"
#include "base/prefix.h"
#include "base/quantity.h"
#include "fleet/s3/aws.h"
#include "fleet/s3/reply.h"

enum {
    DEFAULT_ATTEMPTS = 8,
    FIRST_PAUSE_US = 100000,
    LONGEST_PAUSE_US = 20000000,
    MAX_PAGE_BYTES = 16 << 20,
};

struct s3 {
    struct bucket bucket;
    char *name, *region;
    char *root;   /* the bucket's URL */
    char *prefix; /* empty, or it ends with a slash */
    uint64_t attempts;
    pthread_mutex_t lock; /* of the rest */
    struct aws_profile profile;
    VECTOR(struct http *) idle;
};

static struct error *attempt(struct s3 *s3, struct http_request request, const char *right,
                             struct http_reply *reply)
{
    pthread_mutex_lock(&s3->lock);
    struct error *error = aws_profile_refresh(&s3->profile);
    auto_free char *key_id = error ? NULL : string_copy(s3->profile.key_id);
    auto_free char *secret = error ? NULL : string_copy(s3->profile.secret);
    auto_free char *token = s3->profile.token ? string_copy(s3->profile.token) : NULL;
    struct http *http = s3->idle.count ? s3->idle.items[--s3->idle.count] : http_new();
    pthread_mutex_unlock(&s3->lock);

    request.region = s3->region;
    request.ca_bundle = s3->profile.ca_bundle;
    request.key_id = key_id, request.secret = secret, request.token = token;
    if (!error)
        error = http_exchange(http, &request, reply);
    if (!error && reply->status / 100 != 2)
        error =
            s3_refusal(reply, &(struct s3_asked){&request, s3->name, s3->profile.origin, right});

    pthread_mutex_lock(&s3->lock);
    vector_push(&s3->idle, http);
    pthread_mutex_unlock(&s3->lock);
    return error;
}

/* `body`, which may be NULL, receives the reply's. */
static struct error *ask(struct s3 *s3, const struct http_request *request, const char *right,
                         struct buffer *body)
{
    struct http_reply reply = {.body = body ? *body : (struct buffer){0}};
    struct error *error = attempt(s3, *request, right, &reply);
    uint32_t pause_us = FIRST_PAUSE_US;
    for (uint64_t made = 1; error && error->code == EAGAIN && made < s3->attempts; made++) {
        error_free(error);
        usleep(pause_us / 2 + arc4random_uniform(pause_us / 2));
        pause_us = MIN(2 * pause_us, LONGEST_PAUSE_US);
        error = attempt(s3, *request, right, &reply);
    }
    if (body)
        *body = reply.body;
    else
        vector_free(&reply.body);
    return error;
}

static char *encode_key(const struct s3 *s3, const char *key, bool keep_slashes)
{
    auto_free char *whole = string_format("%s%s", s3->prefix, key);
    return url_encode(whole, keep_slashes);
}

static struct error *ask_about(struct s3 *s3, const char *key, struct http_request request,
                               const char *right, struct buffer *body)
{
    auto_free char *path = encode_key(s3, key, true);
    auto_free char *url = string_format("%s/%s", s3->root, path);
    request.url = url;
    return error_prefix(ask(s3, &request, right, body), "cannot %s %s/%s", request.method,
                        s3->bucket.url, key);
}

/* The query is signed as it is written, so its names are in order. */
static char *page_url(const struct s3 *s3, const struct list_query *query, const char *token)
{
    bool skips = query->after && !token;
    auto_free char *resume = url_encode(token ? token : "", false);
    auto_free char *prefix = encode_key(s3, query->prefix, false);
    auto_free char *after = skips ? encode_key(s3, query->after, false) : string_copy("");
    return string_format("%s/?%s%s%s%sencoding-type=url&list-type=2&prefix=%s%s%s", s3->root,
                         token ? "continuation-token=" : "", resume, token ? "&" : "",
                         query->folders ? "delimiter=%2F&" : "", prefix,
                         skips ? "&start-after=" : "", after);
}

static struct error *list_pages(struct s3 *s3, const struct list_query *query, key_list *found)
{
    SCOPED(vector_free) struct buffer xml = {0};
    auto_free char *token = NULL;
    do {
        auto_free char *last = TAKE(token);
        auto_free char *url = page_url(s3, query, last);
        TRY(ask(s3, &(struct http_request){"GET", url, .max_reply_bytes = MAX_PAGE_BYTES},
                "s3:ListBucket", &xml));
        TRY(s3_read_page(&xml, query->folders, found, &token));
        if (token && last && !strcmp(token, last))
            return error_new("the store gives the same page again and again");
    } while (token);
    return NULL;
}

static struct error *list(struct bucket *bucket, const struct list_query *query, key_list *found)
{
    struct s3 *s3 = (struct s3 *)bucket;
    SCOPED(key_list_free) key_list whole = {0};
    TRY(error_prefix(list_pages(s3, query, &whole), "cannot list %s", bucket->url));
    auto_free char *wanted = string_format("%s%s", s3->prefix, query->prefix);
    vector_for_each (item, &whole) {
        /* Consoles mark a folder with an empty object. */
        if (strncmp(item->key, wanted, strlen(wanted)) != 0 ||
            (!query->folders && !*basename(item->key)))
            continue;
        const char *key = item->key + strlen(s3->prefix);
        memmove(item->key, key, strlen(key) + 1);
        vector_push(found, {TAKE(item->key), item->size, item->tag});
    }
    return NULL;
}

static struct error *get(struct bucket *bucket, const struct listed *object, uint64_t size,
                         struct buffer *bytes)
{
    auto_free char *range =
        size < object->size ? string_format("range:bytes=0-%" PRIu64, size - 1) : NULL;
    bytes->count = 0;
    vector_reserve(bytes, size);
    struct http_request request = {"GET", .header = range, .max_reply_bytes = object->size};
    return ask_about((struct s3 *)bucket, object->key, request, "s3:GetObject", bytes);
}

static struct error *put(struct bucket *bucket, const char *key, struct cursor bytes,
                         bool must_be_new)
{
    struct http_request request = {"PUT", .header = must_be_new ? "if-none-match:*" : NULL,
                                   .body = bytes};
    return ask_about((struct s3 *)bucket, key, request, "s3:PutObject", NULL);
}

static struct error *remove_object(struct bucket *bucket, const char *key)
{
    auto_error struct error *error = ask_about(
        (struct s3 *)bucket, key, (struct http_request){"DELETE"}, "s3:DeleteObject", NULL);
    return error && error->code == ENOENT ? NULL : TAKE(error);
}

static void release(struct bucket *bucket)
{
    struct s3 *s3 = (struct s3 *)bucket;
    vector_for_each (http, &s3->idle)
        http_free(*http);
    vector_free(&s3->idle);
    aws_profile_free(&s3->profile);
    free(s3->name);
    free(s3->region);
    free(s3->root);
    free(s3->prefix);
    free(s3);
}

/* AWS has separate partitions, which the start of a region's name tells apart. */
static const char *domain_of(const char *region)
{
    static const struct {
        const char *start, *domain;
    } partitions[] = {
        {"cn-", "amazonaws.com.cn"},    {"eusc-", "amazonaws.eu"},
        {"us-iso-", "c2s.ic.gov"},      {"us-isob-", "sc2s.sgov.gov"},
        {"eu-isoe-", "cloud.adc-e.uk"}, {"us-isof-", "csp.hci.ic.gov"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(partitions); i++)
        if (starts_with(region, partitions[i].start))
            return partitions[i].domain;
    return "amazonaws.com";
}

/* AWS's certificate does not cover a host name made of a bucket with dots. */
static char *root_of(const struct s3 *s3)
{
    const char *endpoint = s3->profile.endpoint;
    if (endpoint)
        return string_format("%s%s%s", endpoint, *basename(endpoint) ? "/" : "", s3->name);
    auto_free char *host = string_format("s3%s%s.%s.%s", s3->profile.uses_fips ? "-fips" : "",
                                         s3->profile.uses_dualstack ? ".dualstack" : "", s3->region,
                                         domain_of(s3->region));
    return strchr(s3->name, '.') ? string_format("https://%s/%s", host, s3->name)
                                 : string_format("https://%s.%s", s3->name, host);
}

static struct error *configure(struct s3 *s3, const struct s3_options *options)
{
    TRY(aws_profile_read(options->endpoint, &s3->profile));
    const char *attempts = variable("AWS_MAX_ATTEMPTS");
    s3->region = string_copy(options->region ?: s3->profile.region ?: "us-east-1");
    TRY(region_check(s3->region));
    if (s3->profile.endpoint)
        TRY(endpoint_check(s3->profile.endpoint));
    if (attempts)
        TRY(error_prefix(parse_whole_number(attempts, &s3->attempts), "AWS_MAX_ATTEMPTS"));
    s3->root = root_of(s3);
    s3->bucket.address = string_format("%s/%s", s3->root, s3->prefix);
    return http_load();
}

struct error *s3_open(const struct place *place, const struct s3_options *options,
                      struct bucket **bucket)
{
    const char *slash = *place->path ? "/" : "";
    struct s3 *s3 = NEW(struct s3);
    *s3 = (struct s3){
        .bucket = {list, get, put, remove_object, release,
                   string_format("s3://%s%s%s", place->bucket, slash, place->path),
                   .is_remote = true},
        .name = string_copy(place->bucket),
        .prefix = string_format("%s%s", place->path, slash),
        .attempts = DEFAULT_ATTEMPTS,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    SCOPED(bucket_free_guard) struct bucket *opened = &s3->bucket;
    TRY(error_prefix(configure(s3, options), "%s", opened->url));
    *bucket = TAKE(opened);
    return NULL;
}
