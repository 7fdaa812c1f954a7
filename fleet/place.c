#include "fleet/place.h"

#include <string.h>
#include <strings.h>

/* What follows the scheme, or NULL. */
static const char *after(const char *url, const char *scheme)
{
    return strncasecmp(url, scheme, strlen(scheme)) ? NULL : url + strlen(scheme);
}

static char *without_last_slashes(const char *path)
{
    int length = (int)strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return string_format("%.*s", length, path);
}

static struct error *parse_bucket(const char *rest, struct place *place)
{
    size_t length = strcspn(rest, "/");
    if (!length || strspn(rest, ALPHANUMERIC "._-") != length || *rest == '.')
        return error_cure(error_new("no bucket's name follows s3://"),
                          "Give s3://BUCKET/PREFIX, with no credentials or port in it.");
    auto_free char *prefix = without_last_slashes(rest + length + strspn(rest + length, "/"));
    auto_free char *framed = string_format("/%s/", prefix);
    if (*prefix && (strstr(framed, "//") || strstr(framed, "/./") || strstr(framed, "/../")))
        return error_cure(error_new("the prefix '%s' has an empty part, . or ..", prefix),
                          "Write it without.");
    *place = (struct place){string_format("%.*s", (int)length, rest), TAKE(prefix)};
    return NULL;
}

struct error *place_parse(const char *url, struct place *place)
{
    const char *rest = after(url, "s3://");
    if (rest)
        return parse_bucket(rest, place);
    rest = after(url, "file://");
    if (rest ? *rest != '/' : strstr(url, "://") || after(url, "s3:"))
        return error_cure(error_new("the URL is neither s3://BUCKET/PREFIX nor a folder"),
                          "For a store other than AWS, give its address as the endpoint.");
    *place = (struct place){NULL, without_last_slashes(rest ? rest : url)};
    return NULL;
}

void place_free(struct place *place)
{
    free(place->bucket);
    free(place->path);
    *place = (struct place){0};
}

struct error *endpoint_check(const char *url)
{
    const char *rest = after(url, "https://") ?: after(url, "http://");
    if (rest && *rest && *rest != '/' && !rest[strspn(rest, ALPHANUMERIC "._-:[]/")])
        return NULL;
    return error_cure(error_new("the endpoint is not a plain http or https URL"),
                      "Give one such as https://s3.example.net:9000, with no credentials in it.");
}

struct error *region_check(const char *name)
{
    if (*name && strlen(name) < 64 && !name[strspn(name, ALPHANUMERIC "_-")])
        return NULL;
    return error_cure(error_new("'%s' is not a region", name), "Give a name such as eu-west-1.");
}
