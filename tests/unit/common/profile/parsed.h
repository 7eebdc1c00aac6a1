/* Profiles from text, and back to text that a test can compare. */
#pragma once

#include "profile_bytes.h"
#include "unit.h"

static inline Profile *parse_bytes(const char *data, size_t length, GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new(data, length);
    return profile_parse(content, NULL, error);
}

static inline Profile *parse_text(const char *text)
{
    g_autoptr(GError) error = NULL;
    Profile *profile = parse_bytes(text, strlen(text), &error);
    assert_no_error(error);
    return profile;
}

/* One thread's stacks in the order first seen, as "main|work=3 main=1". */
static inline void assert_stacks(const Profile *profile, unsigned thread, const char *expected)
{
    const CallTree *tree = ((const ProfileThread *)profile->threads->pdata[thread])->tree;
    g_autoptr(GString) all = g_string_new(NULL);
    for (NodeId id = 1; id < tree->count; id++) {
        if (tree->nodes[id].self == 0) {
            continue;
        }
        const gssize start = (gssize)g_string_append(all, all->len > 0 ? " " : "")->len;
        for (NodeId at = id; at != NODE_ROOT; at = tree->nodes[at].parent) {
            g_string_insert(all, start, at == id ? "" : "|");
            g_string_insert(all, start, profile->functions[tree->nodes[at].function].name);
        }
        g_string_append_printf(all, "=%.17g", tree->nodes[id].self);
    }
    assert_string_equal(all->str, expected);
}

static inline void assert_refused(const char *text, const char *message)
{
    g_autoptr(GError) error = NULL;
    assert_null(parse_bytes(text, strlen(text), &error));
    assert_int_equal(error_kind(error), ERROR_INPUT);
    assert_contains(error->message, message);
}
