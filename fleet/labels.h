/* Labels, which describe a host: NAME=VALUE. A set of them is stored as one text, sorted and joined
 * by commas, so that equal sets are equal texts. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vector.h"

/* The texts are not owned. */
typedef VECTOR(const char *) label_list;

MUST_CHECK struct error *label_check(const char *label);

/* For a host's own labels, among which a name comes once. */
MUST_CHECK struct error *labels_add(label_list *labels, const char *label);

/* Sorts the list. The caller frees the text. */
char *labels_text(const label_list *labels);

/* Whether the set has, for each name in `wanted`, one of the values that come with it there. */
bool labels_match(const char *text, const label_list *wanted);
