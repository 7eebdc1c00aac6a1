#include "client/own_secrets.h"

#include "base/files.h"
#include "project/config/config.h"
#include "wire/masking.h"
#include "wire/message.h"

enum {
    LARGEST_LISTING = 1000 * 1000
};

static void add_listings(Secrets *secrets, const char *folder)
{
    g_auto(GStrv) names = files_list(folder, NULL);
    for (char **name = names; names != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        g_autoptr(GBytes) content =
            secrets_is_listing_path(*name) && g_file_test(path, G_FILE_TEST_IS_REGULAR)
                ? files_read(path, LARGEST_LISTING, NULL)
                : NULL;
        if (content != NULL) {
            secrets_add_listing(secrets, span_of(g_bytes_get_data(content, NULL)));
        }
    }
}

static void add_checkout(Secrets *secrets, const char *top, const Pb__Config *config)
{
    g_autofree char *project = g_build_filename(top, config->folder, NULL);
    add_listings(secrets, top);
    if (*config->folder != '\0') {
        add_listings(secrets, project);
    }
}

void own_secrets_enforce(const char *top, const Pb__Config *config)
{
    g_autoptr(Secrets) secrets = secrets_new();
    config_add_secrets(config, secrets);
    add_checkout(secrets, top, config);
    secrets_enforce(secrets);
}

GBytes *own_secrets_to_share(const char *top, const Pb__Config *config, bool is_fleet)
{
    own_secrets_enforce(top, config);
    g_autoptr(Secrets) own = secrets_in_force();
    if (!is_fleet) {
        return secrets_pack(own);
    }
    g_autoptr(GBytes) packed = message_pack(&config->base);
    const char *data = g_bytes_get_data(packed, NULL);
    g_autoptr(GArray) places = secrets_find(own, (Span){data, data + g_bytes_get_size(packed)});
    g_autoptr(Secrets) shared = secrets_new();
    for (guint i = 0; i < places->len; i++) {
        const Secret *secret = g_array_index(places, SecretPlace, i).secret;
        if (secret != NULL) {
            secrets_add(shared, secret->name, secret->value);
        }
    }
    return secrets_pack(shared);
}

static const char *present_value(const Secrets *of_file, const char *name)
{
    const Secret *secret = secrets_named(of_file, name);
    return secret != NULL ? secret->value : g_getenv(name);
}

const Pb__SessionFacts *own_secrets_regain(Arena *arena, const Pb__SessionFacts *facts,
                                           GBytes **regained)
{
    g_auto(GStrv) names = config_marks(facts->config);
    *regained = NULL;
    if (*names == NULL) {
        return facts;
    }
    g_autofree char *path =
        g_build_filename(facts->repository, facts->config->folder, facts->config->file_name, NULL);
    g_autoptr(ConfigFile) file = config_load(path, NULL);
    g_autoptr(Secrets) of_file = secrets_new();
    if (file != NULL) {
        config_add_secrets(file->config, of_file);
    }
    g_autoptr(Secrets) lacking = secrets_new();
    for (char **name = names; *name != NULL; name++) {
        if (present_value(of_file, *name) != NULL) {
            secrets_add(lacking, *name, present_value(of_file, *name));
        }
    }
    *regained = arena_keep(arena, secrets_pack(lacking), (GDestroyNotify)g_bytes_unref);
    Pb__SessionFacts *whole = arena_keep(arena, g_memdup2(facts, sizeof *facts), g_free);
    whole->config = arena_keep(arena, config_unmask(facts->config, lacking), message_free);
    return whole;
}

bool own_secrets_are_complete(const Pb__SessionFacts *facts, GError **error)
{
    g_auto(GStrv) lost = config_marks(facts->config);
    return *lost == NULL ||
           error_set(error, ERROR_INPUT,
                     "session %s needs its secret %s again, which no backup holds; run this in the "
                     "project, with the value in %s or in the variable %s",
                     facts->session, *lost, facts->config->file_name, *lost);
}
