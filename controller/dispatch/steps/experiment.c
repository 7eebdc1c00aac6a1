#include "dispatch/steps/experiment.h"

#include "wire/message.h"

#include <string.h>

static void add_text(GChecksum *hash, const char *text)
{
    g_checksum_update(hash, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void add_message(GChecksum *hash, const ProtobufCMessage *message)
{
    g_autoptr(GBytes) packed = message_pack(message);
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, packed);
    add_text(hash, digest);
}

static void add_compiler_settings(GChecksum *hash, const Turn *turn)
{
    static const char *const names[] = {
        "CC",      "CXX",       "CFLAGS", "CPPFLAGS",         "CXXFLAGS",
        "LDFLAGS", "RUSTFLAGS", "RUSTC",  "RUSTUP_TOOLCHAIN", "LD_PRELOAD"};
    g_autofree char *path =
        services_session_path(turn->services, turn->session->id, SESSION_ENVIRONMENT);
    g_autoptr(GBytes) file = files_read(path, G_MAXINT32, NULL);
    gsize length = 0;
    char *entries = file != NULL ? (char *)g_bytes_get_data(file, &length) : NULL;
    GPtrArray *environment = arena_list(turn->arena);
    for (gsize at = 0; at < length; at += strlen(entries + at) + 1) {
        g_ptr_array_add(environment, entries + at);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = g_environ_getenv((char **)environment->pdata, names[i]);
        add_text(hash, value != NULL ? value : "");
    }
}

const char *experiment_name(const Turn *turn, const Mirror *mirror, const char *tree,
                            GError **error)
{
    const char *best = arena_printf(turn->arena, "%s^{tree}", turn->session->best->commit);
    g_autofree char *trees = git_text(mirror->git, ARGV("rev-parse", best, tree), NULL, error);
    if (trees == NULL) {
        return NULL;
    }
    const Pb__Config *config = turn->setup->config;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    add_text(hash, trees);
    add_text(hash, config->folder);
    add_message(hash, &config->build->base);
    add_message(hash, &config->benchmark->base);
    add_message(hash, &config->behavior->base);
    add_message(hash, &config->decision->base);
    add_compiler_settings(hash, turn);
    return arena_text(turn->arena, g_checksum_get_string(hash));
}
