#include "solvers/schema/schema.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/text/text.h"
#include <ctype.h>
#include <string.h>

const Key *schema_member(const Key *group, const char *name) {
    for (const Key *key = group->members; key && key->name; key++) {
        if (strcmp(key->name, name) == 0) return key;
    }
    return group->each;
}

static void describe_range(Range range, const char *lead, char *text, size_t size) {
    if (!range.is_set) return;
    if (isfinite(range.most)) {
        text_append(text, size, "%s from %.15g to %.15g", lead, range.least, range.most);
    } else {
        text_append(text, size, range.excludes_least ? "%s above %.15g" : "%s of at least %.15g", lead, range.least);
    }
}

void describe_key_type(const Key *key, char *text, size_t size) {
    static const char *const one[] = {"true or false", "an integer",  "a number", "one of",
                                      "a string",      "a file name", "a group",  "a value"};
    static const char *const many[] = {"booleans", "integers",   "numbers", "names among",
                                       "strings",  "file names", "groups",  "values"};
    text[0] = '\0';
    if (key->most_items == 0) {
        text_append(text, size, "%s", one[key->type]);
    } else if (key->least_items == key->most_items) {
        text_append(text, size, "a list of %d %s", key->most_items, many[key->type]);
    } else if (key->most_items < LEAST_UNSTATED_ITEMS) {
        text_append(text, size, "a list of %d to %d %s", key->least_items, key->most_items, many[key->type]);
    } else {
        text_append(text, size, "a list of %s", many[key->type]);
    }
    for (int k = 0; key->choices && key->choices[k]; k++) {
        text_append(text, size, "%s \"%s\"", k == 0 ? "" : ",", key->choices[k]);
    }
    describe_range(key->range, key->most_items == 0 ? "" : ", each", text, size);
    if (key->takes_name) text_append(text, size, ", or a name in quotes");
    if (key->takes_formula) text_append(text, size, ", or a formula in quotes");
    if (key->shorthand) text_append(text, size, ", or just its %s", key->shorthand);
}

int edit_distance(const char *a, const char *b) {
    enum { LONGEST = 40 };
    const size_t rows = strnlen(a, LONGEST), columns = strnlen(b, LONGEST);
    int64_t cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (int64_t)(i + j);
                continue;
            }
            const bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] = min_int64(min_int64(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                cost[i][j] = min_int64(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return (int)cost[rows][columns];
}
