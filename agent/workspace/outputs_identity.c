#include "workspace/outputs.h"

#include "profile/elf_file.h"
#include "workspace/tree_list.h"

#include <sodium.h>
#include <string.h>

static void hash_piece(const void *data, size_t length, void *state)
{
    crypto_generichash_update(state, (const unsigned char *)&length, sizeof length);
    crypto_generichash_update(state, data, length);
}

static bool hash_entry(crypto_generichash_state *state, const char *path, GError **error)
{
    g_autofree char *target = g_file_read_link(path, NULL);
    if (target != NULL) {
        hash_piece(target, strlen(target), state);
        return true;
    }
    g_autoptr(ElfFile) elf = elf_file_open(path);
    if (elf != NULL && elf_file_visit_essence(elf, hash_piece, state)) {
        return true;
    }
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    if (file != NULL) {
        hash_piece(g_mapped_file_get_contents(file) ?: "", g_mapped_file_get_length(file), state);
    }
    return file != NULL;
}

char *outputs_identity(const char *folder, GError **error)
{
    unsigned char hash[crypto_generichash_BYTES];
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof hash);
    g_autoptr(GPtrArray) names = tree_list(folder);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        hash_piece(names->pdata[i], strlen(names->pdata[i]), &state);
        if (!hash_entry(&state, path, error)) {
            return NULL;
        }
    }
    crypto_generichash_final(&state, hash, sizeof hash);
    char hex[2 * sizeof hash + 1];
    return g_strdup(sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
}
