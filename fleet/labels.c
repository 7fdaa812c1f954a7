#include "fleet/labels.h"

#include "fleet/place.h"

#define LABEL_LETTERS ALPHANUMERIC "._-/:+@"

struct error *label_check(const char *label)
{
    size_t name = strspn(label, LABEL_LETTERS);
    size_t value = label[name] == '=' ? strspn(label + name + 1, LABEL_LETTERS) : 0;
    if (name && value && !label[name + 1 + value])
        return NULL;
    return error_cure(error_new("'%s' is not a label", label),
                      "Write NAME=VALUE without spaces, in letters, digits and ._-/:+@.");
}

static bool same_name(const char *a, const char *b)
{
    return !strncmp(a, b, strcspn(a, "=") + 1);
}

struct error *labels_add(label_list *labels, const char *label)
{
    TRY(label_check(label));
    vector_for_each (other, labels)
        if (same_name(*other, label))
            return error_cure(error_new("'%s' and '%s' have the same name", *other, label),
                              "Keep one of them.");
    vector_push(labels, label);
    return NULL;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

char *labels_text(const label_list *labels)
{
    vector_sort(labels, compare_texts);
    char *text = string_copy("");
    vector_for_each (label, labels) {
        auto_free char *before = text;
        text = string_format("%s%s%s", before, *before ? "," : "", *label);
    }
    return text;
}

static bool has_label(const char *text, const char *label)
{
    for (size_t length; *text; text += length + (text[length] == ',')) {
        length = strcspn(text, ",");
        if (length == strlen(label) && !memcmp(text, label, length))
            return true;
    }
    return false;
}

bool labels_match(const char *text, const label_list *wanted)
{
    vector_for_each (label, wanted) {
        bool found = false;
        vector_for_each (choice, wanted)
            found |= same_name(*label, *choice) && has_label(text, *choice);
        if (!found)
            return false;
    }
    return true;
}
