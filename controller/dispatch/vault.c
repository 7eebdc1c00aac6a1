#include "dispatch/vault.h"

#include "wire/masking.h"
#include "wire/message.h"

#include <sodium.h>

#define KEY_FILE "keys/sessions.key"
#define SEALED ".sealed"

enum {
    NONCE_BYTES = crypto_secretbox_NONCEBYTES,
    ADDED_BYTES = NONCE_BYTES + crypto_secretbox_MACBYTES,
};

static GMutex one_writer;

static GBytes *read_key(const Services *services)
{
    g_autofree char *path = g_build_filename(services->folder, KEY_FILE, NULL);
    g_autoptr(GBytes) key = files_read(path, crypto_secretbox_KEYBYTES, NULL);
    return key != NULL && g_bytes_get_size(key) == crypto_secretbox_KEYBYTES ? g_steal_pointer(&key)
                                                                             : NULL;
}

/* One that is there but unreadable is not replaced, since other sessions depend on it. */
static GBytes *ensure_key(const Services *services, GError **error)
{
    g_autofree char *path = g_build_filename(services->folder, KEY_FILE, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    unsigned char fresh[crypto_secretbox_KEYBYTES];
    crypto_secretbox_keygen(fresh);
    if (!g_file_test(path, G_FILE_TEST_EXISTS) &&
        !(files_make_folder(folder, 0700, error) &&
          files_write(path, fresh, sizeof fresh, 0600, error))) {
        return NULL;
    }
    GBytes *key = read_key(services);
    if (key == NULL) {
        error_set(error, ERROR_FAILED, "%s is unreadable or damaged; remove it to get a new key",
                  path);
    }
    return key;
}

static bool seal(const Services *services, const char *session, const char *name, GBytes *content,
                 GError **error)
{
    g_autoptr(GBytes) key = ensure_key(services, error);
    if (key == NULL) {
        return false;
    }
    const size_t length = g_bytes_get_size(content);
    g_autofree unsigned char *box = g_malloc(length + ADDED_BYTES);
    randombytes_buf(box, NONCE_BYTES);
    crypto_secretbox_easy(box + NONCE_BYTES, g_bytes_get_data(content, NULL) ?: "", length, box,
                          g_bytes_get_data(key, NULL));
    g_autofree char *path = services_session_path(services, session, name);
    return files_write(path, box, length + ADDED_BYTES, 0600, error);
}

static GBytes *read_file(const Services *services, const char *session, const char *name)
{
    g_autofree char *path = services_session_path(services, session, name);
    return files_read(path, WIRE_MAX_MESSAGE, NULL);
}

static GBytes *unseal(const Services *services, const char *session, const char *name)
{
    g_autoptr(GBytes) file = read_file(services, session, name);
    g_autoptr(GBytes) key = file != NULL ? read_key(services) : NULL;
    if (key == NULL || g_bytes_get_size(file) < ADDED_BYTES) {
        return NULL;
    }
    gsize length = 0;
    const unsigned char *box = g_bytes_get_data(file, &length);
    g_autofree unsigned char *content = g_malloc(length);
    return crypto_secretbox_open_easy(content, box + NONCE_BYTES, length - NONCE_BYTES, box,
                                      g_bytes_get_data(key, NULL)) == 0
               ? g_bytes_new_take(g_steal_pointer(&content), length - ADDED_BYTES)
               : NULL;
}

bool vault_keep_environment(const Services *services, const char *session, GBytes *environment,
                            GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&one_writer);
    g_autoptr(GBytes) kept = vault_environment(services, session);
    return kept != NULL || seal(services, session, VAULT_ENVIRONMENT SEALED, environment, error);
}

/* A session of the first release has it in plain. */
GBytes *vault_environment(const Services *services, const char *session)
{
    return unseal(services, session, VAULT_ENVIRONMENT SEALED)
               ?: read_file(services, session, VAULT_ENVIRONMENT);
}

GStrv vault_variables(const Services *services, const char *session)
{
    g_autoptr(GBytes) environment = vault_environment(services, session);
    g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
    gsize length = 0;
    const char *entries = environment != NULL ? g_bytes_get_data(environment, &length) : NULL;
    for (gsize at = 0; at < length;) {
        g_autofree char *entry = g_strndup(entries + at, strnlen(entries + at, length - at));
        g_strv_builder_add(variables, entry);
        at += strlen(entry) + 1;
    }
    return g_strv_builder_end(variables);
}

Secrets *vault_secrets(const Services *services, const char *session)
{
    Secrets *secrets = secrets_new();
    g_autoptr(GBytes) packed = unseal(services, session, VAULT_SECRETS SEALED);
    if (packed != NULL) {
        secrets_add_packed(secrets, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    }
    return secrets;
}

bool vault_keep_secrets(const Services *services, const char *session, const Secrets *secrets,
                        GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&one_writer);
    g_autoptr(Secrets) all = vault_secrets(services, session);
    const guint known = secrets_list(all)->len;
    secrets_add_all(all, secrets);
    g_autoptr(GBytes) packed = secrets_pack(all);
    return secrets_list(all)->len == known ||
           seal(services, session, VAULT_SECRETS SEALED, packed, error);
}

Secrets *vault_all_known(const Services *services, const char *session, const Pb__Config *config)
{
    Secrets *secrets = vault_secrets(services, session);
    g_auto(GStrv) needed = config_marks(config);
    for (char **name = needed; *name != NULL; name++) {
        secrets_reserve(secrets, *name); /* a restored session has yet to get its value */
    }
    config_add_secrets(config, secrets);
    g_auto(GStrv) variables = vault_variables(services, session);
    secrets_add_environment(secrets, variables);
    g_autoptr(Secrets) own = secrets_in_force();
    secrets_add_all(secrets, own);
    return secrets;
}
