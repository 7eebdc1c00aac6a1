/* JSON that is read in place: a value is the Span of its text. A tree of jansson's would take ten
 * times a profile's size, and gives nothing of a trace whose writer was killed.
 *
 * A missing value is an empty Span. Asking a value of another type for items or members gives none.
 */
#pragma once

#include "base/error.h"
#include "base/text/span.h"

/* Call this first. Text that stops early but is sound so far passes, with `*is_cut`: a list then
 * ends with its last whole item. A comma may follow a last item, as tracers write one. */
bool value_check(Span text, bool *is_cut, GError **error);

/*     for (Span items = value_items(list), item; value_next(&items, &item);) { ... } */
Span value_items(Span list);
bool value_next(Span *items, Span *item);

/* Takes a key, with its quotes, and its value from what value_members gave. */
Span value_members(Span object);
bool value_next_member(Span *members, Span *key, Span *value);

/* Finds several members in one pass: `VALUE_PICK(node, {"id", &id}, {"parent", &parent})`. */
typedef struct {
    const char *key;
    Span *value;
} ValuePick;

#define VALUE_PICK(object, ...) value_pick(object, (const ValuePick[]){__VA_ARGS__, {0}})
void value_pick(Span object, const ValuePick *picks);

Span value_get(Span object, const char *key);

/* Whether it is this string, written without escapes. */
bool value_is(Span value, const char *text);

/* A finite number, also one in quotes; otherwise NaN. */
double value_number(Span value);

/* A string's content, which lasts until `buffer` is next used; otherwise empty. */
Span value_text(Span value, GString *buffer);

/* Makes an array of Span hold a list's items. */
void value_list(Span list, GArray *all);

/* An item of such an array; missing if `index` is NaN or out of range. */
Span value_at(const GArray *list, double index);

/* A number as an index or an id; UINT32_MAX if it is NaN or does not fit. */
static inline uint32_t value_index(double number)
{
    return number >= 0 && number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
}
