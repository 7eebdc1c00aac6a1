/* Gives the owner a way into the database itself, for `db url` and `db backup`. */
#include "dispatch/requests/requests.h"

#include "store/dump.h"

#include <string.h>

#define PASSWORD_FILE "keys/reader.password"

enum {
    LONGEST_PASSWORD = 1024
};

static json_t *share_database(const Exchange *exchange, bool rotate, GError **error)
{
    static GMutex one_password;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&one_password);
    const char *path = arena_path(exchange->arena, exchange->services->folder, PASSWORD_FILE);
    g_autofree char *password = rotate ? NULL : files_read_text(path, LONGEST_PASSWORD, NULL);
    if (password == NULL || *g_strstrip(password) == '\0') {
        g_free(password);
        password = reader_new_password();
        if (!files_write(path, password, strlen(password), 0600, error)) {
            return NULL;
        }
    }
    g_autofree char *url = reader_share(exchange->services->reader, password, error);
    return url != NULL ? json_pack("{so}", "url", json_text(url)) : NULL;
}

static json_t *open_database(const Exchange *exchange, GError **error)
{
    g_autoptr(Txn) txn = store_read(exchange->services->store);
    g_autofree char *source = dump_source(txn);
    return txn_commit(txn, error) ? json_pack("{so}", "url", json_text(source)) : NULL;
}

bool request_open_database(Exchange *exchange, GError **error)
{
    const Pb__OpenDatabase *request = exchange->request->open_database;
    return exchange_reply_json(exchange, request->login == PB__OPEN_DATABASE__LOGIN__OWNER
                                             ? open_database(exchange, error)
                                             : share_database(exchange, request->rotate, error));
}
