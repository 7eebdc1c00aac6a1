#include "base/text/secrets.h"

#include "base/files.h"

#include <unistd.h>

#define NAMELESS_MARK "{secret}"

enum {
    MOST_SECRETS = 2000, /* each costs a pass over every text */
    LONGEST_NAME = 100,
};

struct Secrets {
    GPtrArray *list;
    GHashTable *by_name, *by_value;
};

static void secret_free(void *data)
{
    Secret *secret = data;
    g_free(secret->name);
    g_free(secret->value);
    g_free(secret);
}

Secrets *secrets_new(void)
{
    Secrets *secrets = g_atomic_rc_box_new(Secrets);
    *secrets = (Secrets){g_ptr_array_new_with_free_func(secret_free),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         g_hash_table_new(g_str_hash, g_str_equal)};
    return secrets;
}

static void secrets_clear(void *data)
{
    Secrets *secrets = data;
    g_hash_table_unref(secrets->by_name);
    g_hash_table_unref(secrets->by_value);
    g_ptr_array_unref(secrets->list);
}

void secrets_unref(Secrets *secrets)
{
    g_atomic_rc_box_release_full(secrets, secrets_clear);
}

static char *vacant_name(const Secrets *secrets, const char *wish)
{
    g_autofree char *stem = g_strcanon(g_strndup(wish, LONGEST_NAME),
                                       G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-", '_');
    char *name = g_strdup(stem);
    for (unsigned number = 2; g_hash_table_contains(secrets->by_name, name); number++) {
        g_free(name);
        name = g_strdup_printf("%s.%u", stem, number);
    }
    return name;
}

void secrets_add(Secrets *secrets, const char *name, const char *value)
{
    const bool is_known = g_hash_table_contains(secrets->by_value, value);
    if (secrets->list->len >= MOST_SECRETS ||
        (is_known && g_hash_table_contains(secrets->by_name, name))) {
        return;
    }
    Secret *secret = g_new(Secret, 1);
    *secret = (Secret){vacant_name(secrets, name), g_strdup(value), secret_is_trivial(value)};
    g_ptr_array_add(secrets->list, secret);
    g_hash_table_insert(secrets->by_name, g_strdup(secret->name), secret);
    if (!is_known) {
        g_hash_table_insert(secrets->by_value, secret->value, secret);
    }
}

void secrets_reserve(Secrets *secrets, const char *name)
{
    g_hash_table_insert(secrets->by_name, g_strdup(name), (Secret *)secrets_named(secrets, name));
}

void secrets_add_all(Secrets *secrets, const Secrets *others)
{
    for (guint i = 0; i < others->list->len; i++) {
        const Secret *secret = others->list->pdata[i];
        secrets_add(secrets, secret->name, secret->value);
    }
}

const GPtrArray *secrets_list(const Secrets *secrets)
{
    return secrets->list;
}

const Secret *secrets_named(const Secrets *secrets, const char *name)
{
    return g_hash_table_lookup(secrets->by_name, name);
}

GBytes *secrets_pack(const Secrets *secrets)
{
    GString *packed = g_string_new(NULL);
    for (guint i = 0; i < secrets->list->len; i++) {
        const Secret *secret = secrets->list->pdata[i];
        g_string_append_printf(packed, "%s=%s", secret->name, secret->value);
        g_string_append_c(packed, '\0');
    }
    return g_string_free_to_bytes(packed);
}

void secrets_add_packed(Secrets *secrets, const void *data, size_t length)
{
    for (size_t at = 0; at < length;) {
        g_autofree char *entry =
            g_strndup((const char *)data + at, strnlen(data + at, length - at));
        at += strlen(entry) + 1;
        char *equals = strchr(entry, '=');
        if (equals != NULL) {
            *equals = '\0';
            secrets_add(secrets, entry, equals + 1);
        }
    }
}

static GMutex force_mutex;
static Secrets *in_force;

Secrets *secrets_in_force(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&force_mutex);
    if (in_force == NULL) {
        in_force = secrets_new();
        secrets_add_environment(in_force, environ);
    }
    return g_atomic_rc_box_acquire(in_force);
}

void secrets_enforce(Secrets *secrets)
{
    secrets_add_environment(secrets, environ);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&force_mutex);
    g_clear_pointer(&in_force, secrets_unref);
    in_force = g_atomic_rc_box_acquire(secrets);
}

static void find_value(const Secret *secret, Span text, GArray *places)
{
    for (const char *at; !secret->is_trivial && (at = span_find(text, secret->value)) != NULL;) {
        text.start = at + strlen(secret->value);
        const SecretPlace place = {{at, text.start}, secret};
        g_array_append_val(places, place);
    }
}

static void find_passwords(const Secrets *secrets, Span text, GArray *places)
{
    g_autoptr(GArray) passwords = secret_url_passwords(text);
    for (guint i = 0; i < passwords->len; i++) {
        const Span password = g_array_index(passwords, Span, i);
        g_autofree char *value = span_copy(password);
        const SecretPlace place = {password, g_hash_table_lookup(secrets->by_value, value)};
        g_array_append_val(places, place);
    }
}

/* Of two that start together, the longer comes first. */
static int in_text_order(const void *a, const void *b)
{
    const Span first = ((const SecretPlace *)a)->text;
    const Span second = ((const SecretPlace *)b)->text;
    return (first.start > second.start) - (first.start < second.start)
               ?: (first.end < second.end) - (first.end > second.end);
}

GArray *secrets_find(const Secrets *secrets, Span text)
{
    GArray *places = g_array_new(false, false, sizeof(SecretPlace));
    for (guint i = 0; i < secrets->list->len; i++) {
        find_value(secrets->list->pdata[i], text, places);
    }
    find_passwords(secrets, text, places);
    g_array_sort(places, in_text_order);
    SecretPlace *all = (SecretPlace *)places->data;
    guint kept = 0;
    for (guint i = 0; i < places->len; i++) {
        if (kept == 0 || all[i].text.start >= all[kept - 1].text.end) {
            all[kept++] = all[i];
        }
    }
    return g_array_set_size(places, kept);
}

static void append_marked(GString *out, const GArray *places, Span part)
{
    for (guint i = 0; i < places->len; i++) {
        const SecretPlace *place = &g_array_index(places, SecretPlace, i);
        if (place->text.end <= part.start || place->text.start >= part.end) {
            continue;
        }
        g_string_append_len(out, part.start, MAX(place->text.start - part.start, 0));
        if (place->secret != NULL) {
            g_string_append_printf(out, SECRET_MARK_START "%s}", place->secret->name);
        } else {
            g_string_append(out, NAMELESS_MARK);
        }
        part.start = MIN(place->text.end, part.end);
    }
    g_string_append_len(out, part.start, (gssize)span_length(part));
}

void secrets_append_masked(const Secrets *secrets, GString *out, Span whole, Span part)
{
    const Span around = {part.start - MIN(part.start - whole.start, SECRETS_MARGIN),
                         part.end + MIN(whole.end - part.end, SECRETS_MARGIN)};
    g_autoptr(GArray) places = secrets_find(secrets, around);
    append_marked(out, places, part);
}

char *secrets_mask(const Secrets *secrets, const char *text)
{
    GString *masked = g_string_new(NULL);
    secrets_append_masked(secrets, masked, span_of(text), span_of(text));
    return g_string_free(masked, FALSE);
}

GBytes *secrets_mask_bytes(const Secrets *secrets, GBytes *bytes)
{
    const char *data = g_bytes_get_data(bytes, NULL) ?: "";
    const Span text = {data, data + g_bytes_get_size(bytes)};
    g_autoptr(GArray) places = secrets_find(secrets, text);
    if (places->len == 0) {
        return g_bytes_ref(bytes);
    }
    GString *masked = g_string_new(NULL);
    append_marked(masked, places, text);
    return g_string_free_to_bytes(masked);
}

bool secrets_mask_file(const char *path, GError **error)
{
    g_autoptr(Secrets) secrets = secrets_in_force();
    g_autoptr(GBytes) content = files_read(path, G_MAXINT32, error);
    g_autoptr(GBytes) masked = content != NULL ? secrets_mask_bytes(secrets, content) : NULL;
    return masked != NULL &&
           (masked == content || files_write(path, g_bytes_get_data(masked, NULL),
                                             g_bytes_get_size(masked), 0600, error));
}

void secrets_append_unmasked(const Secrets *secrets, GString *out, Span text)
{
    for (const char *mark; (mark = span_find(text, SECRET_MARK_START)) != NULL;) {
        const char *start = mark + strlen(SECRET_MARK_START);
        const char *end = memchr(start, '}', MIN((size_t)(text.end - start), 2 * LONGEST_NAME));
        g_autofree char *name = end != NULL ? span_copy((Span){start, end}) : NULL;
        const Secret *secret = name != NULL ? secrets_named(secrets, name) : NULL;
        g_string_append_len(out, text.start, (secret != NULL ? mark : start) - text.start);
        g_string_append(out, secret != NULL ? secret->value : "");
        text.start = secret != NULL ? end + 1 : start;
    }
    g_string_append_len(out, text.start, (gssize)span_length(text));
}
