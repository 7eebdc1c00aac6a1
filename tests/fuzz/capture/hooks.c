/* A build's output is read, and its machine code searched and rewritten, but never run. */
#include "capture/profilers/hooks.h"
#include "fuzz.h"
#include "profile/elf_file.h"

static void visit(const void *data, size_t length, void *checksum)
{
    g_checksum_update(checksum, data, (gssize)length);
}

FUZZ_TARGET(data, size)
{
    const char *path = fuzz_file("program", data, size);
    g_autoptr(ElfFile) file = elf_file_open(path);
    if (file == NULL) {
        return;
    }
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    elf_file_visit_essence(file, visit, checksum);
    g_strfreev(elf_file_dynamic_texts(file, DT_NEEDED));
    hooks_obstacle(path);
    hooks_are_called(path);

    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) removed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(names, "leaf");
    hooks_remove(path, names, removed, NULL);
}
