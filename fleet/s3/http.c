#include "fleet/s3/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>

#include "base/number.h"
#include "fleet/s3/signature.h"

#ifdef BUNDLED_CURL
#define CURL_LIBRARY "$ORIGIN/../lib/sprofd/libcurl.so"
#define CURL_CURE "Keep sprofd's folders bin and lib together, and have /proc mounted."
#else
#define CURL_LIBRARY "libcurl.so.4"
#define CURL_CURE "Install libcurl 7.88 or later."
#endif

enum { CONNECT_SECONDS = 10, STALL_SECONDS = 30, MAX_ERROR_BYTES = 1 << 16 };

// clang-format off
#define FOR_EACH_FUNCTION(X) \
    X(global_init) X(easy_init) X(easy_reset) X(easy_setopt) X(easy_perform) X(easy_getinfo) \
    X(easy_header) X(easy_cleanup) X(easy_strerror) X(easy_escape) X(easy_unescape) X(getdate) \
    X(slist_append) X(slist_free_all) X(free)
// clang-format on

#define DECLARE_FUNCTION(name) __typeof__(&curl_##name) name;
static struct {
    FOR_EACH_FUNCTION(DECLARE_FUNCTION)
} curl;

struct http {
    CURL *easy;
    char message[CURL_ERROR_SIZE];
};

struct error *http_load(void)
{
    if (curl.free)
        return NULL;
    void *library = dlopen(CURL_LIBRARY, RTLD_NOW);
#define FIND_FUNCTION(name) &&(curl.name = (__typeof__(curl.name))dlsym(library, "curl_" #name))
    if (!(library FOR_EACH_FUNCTION(FIND_FUNCTION)))
        return error_cure(error_new("%s", dlerror()), CURL_CURE);
    CURLcode code = curl.global_init(CURL_GLOBAL_DEFAULT);
    return code ? error_new("cannot start libcurl: %s", curl.easy_strerror(code)) : NULL;
}

struct http *http_new(void)
{
    struct http *http = NEW(struct http);
    http->easy = curl.easy_init();
    return http;
}

void http_free(struct http *http)
{
    curl.easy_cleanup(http->easy);
    free(http);
}

struct download {
    struct buffer *body;
    size_t limit;
};

static size_t on_bytes(const char *bytes, size_t size, size_t count, void *context)
{
    const struct download *download = context;
    if (size * count > download->limit - download->body->count)
        return 0;
    buffer_append(download->body, bytes, size * count);
    return count;
}

static struct curl_slist *headers_of(const struct http_request *request)
{
    SCOPED(header_list_free) header_list lines = {0};
    sign_request(request, time(NULL), &lines);
    struct curl_slist *headers = NULL;
    vector_for_each (line, &lines) {
        /* Not every server takes a header without the usual space. */
        int length = (int)strcspn(*line, ":");
        auto_free char *spaced = string_format("%.*s: %s", length, *line, *line + length + 1);
        headers = curl.slist_append(headers, spaced);
    }
    return headers;
}

/* A libcurl knows only where the distribution that it was built on keeps them. */
static void trust_hosts_certificates(CURL *easy)
{
    static const char *const bundles[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, RHEL, Amazon Linux */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
    };
    for (size_t i = 0; i < ARRAY_SIZE(bundles); i++)
        if (!access(bundles[i], R_OK)) {
            curl.easy_setopt(easy, CURLOPT_CAINFO, bundles[i]);
            curl.easy_setopt(easy, CURLOPT_PROXY_CAINFO, bundles[i]);
            return;
        }
}

static void set_request(struct http *http, const struct http_request *request)
{
    CURL *easy = http->easy;
    curl.easy_reset(easy);
    curl.easy_setopt(easy, CURLOPT_ERRORBUFFER, http->message);
    curl.easy_setopt(easy, CURLOPT_URL, request->url);
    curl.easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl.easy_setopt(easy, CURLOPT_USERAGENT, "sprofd/" SPROFD_VERSION);
    curl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(easy, CURLOPT_BUFFERSIZE, 128L << 10);
    curl.easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl.easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    trust_hosts_certificates(easy);
    if (request->ca_bundle) {
        curl.easy_setopt(easy, CURLOPT_CAINFO, request->ca_bundle);
        curl.easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    if (!strcmp(request->method, "PUT")) {
        curl.easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.left);
        curl.easy_setopt(easy, CURLOPT_POSTFIELDS,
                         request->body.left ? (const char *)request->body.next : "");
    }
}

static const char *reply_header(const struct http *http, const char *name)
{
    struct curl_header *header = NULL;
    return curl.easy_header(http->easy, name, 0, CURLH_HEADER, -1, &header) ? "" : header->value;
}

static struct error *failure_of(const struct http *http, CURLcode code)
{
    struct error *error = code == CURLE_WRITE_ERROR ? error_new("the reply is too long")
                          : *http->message          ? error_new("%s", http->message)
                                                    : error_new("%s", curl.easy_strerror(code));
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return error_cure(error, "Check the endpoint's name, and have its certificate trusted: "
                                 "install ca-certificates, or name a file in AWS_CA_BUNDLE.");
    error->code = code == CURLE_WRITE_ERROR ? EFBIG : code == CURLE_URL_MALFORMAT ? 0 : EAGAIN;
    return error_cure(error, "Check the endpoint and the network, and try again.");
}

struct error *http_exchange(struct http *http, const struct http_request *request,
                            struct http_reply *reply)
{
    struct curl_slist *headers = headers_of(request);
    struct download download = {&reply->body, MAX(request->max_reply_bytes, MAX_ERROR_BYTES)};
    reply->body.count = 0;
    set_request(http, request);
    curl.easy_setopt(http->easy, CURLOPT_HTTPHEADER, headers);
    curl.easy_setopt(http->easy, CURLOPT_WRITEFUNCTION, on_bytes);
    curl.easy_setopt(http->easy, CURLOPT_WRITEDATA, &download);
    CURLcode code = curl.easy_perform(http->easy);
    curl.slist_free_all(headers);
    if (code)
        return failure_of(http, code);
    curl.easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &reply->status);
    reply->date = curl.getdate(reply_header(http, "date"), NULL);
    snprintf(reply->region, sizeof reply->region, "%s", reply_header(http, "x-amz-bucket-region"));
    return NULL;
}

static char *adopt(char *text)
{
    char *copy = string_copy(text ? text : "");
    curl.free(text);
    return copy;
}

char *url_encode(const char *text, bool keep_slashes)
{
    char *encoded = adopt(curl.easy_escape(NULL, text, 0)), *to = encoded;
    for (const char *from = encoded; *from;) {
        bool slash = keep_slashes && !strncmp(from, "%2F", 3);
        *to++ = *(slash ? "/" : from);
        from += slash ? 3 : 1;
    }
    *to = '\0';
    return encoded;
}

char *url_decode(const char *text)
{
    auto_free char *spaced = string_copy(text);
    for (char *plus = spaced; (plus = strchr(plus, '+'));)
        *plus = ' ';
    return adopt(curl.easy_unescape(NULL, spaced, 0, NULL));
}
