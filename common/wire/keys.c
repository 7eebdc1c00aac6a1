#include "wire/keys.h"

#include "base/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zmq.h>

enum {
    MAX_FILE_BYTES = 4096,
};

bool wire_key_parse(const char *text, WireKey *key)
{
    uint8_t binary[WIRE_KEY_LENGTH * 4 / 5];
    return text != NULL && strlen(text) == WIRE_KEY_LENGTH &&
           zmq_z85_decode(binary, text) != NULL &&
           zmq_z85_encode(key->text, binary, sizeof binary) != NULL;
}

WireKeyPair wire_key_pair_generate(void)
{
    WireKeyPair pair;
    if (zmq_curve_keypair(pair.public_key.text, pair.secret_key.text) != 0) {
        g_error("libzmq was built without CURVE");
    }
    return pair;
}

/* Both kinds of file are lines of NAME=VALUE. */
static GStrv read_lines(const char *path, GError **error)
{
    g_autoptr(GBytes) data = files_read(path, MAX_FILE_BYTES, error);
    return data != NULL ? g_strsplit_set(g_bytes_get_data(data, NULL), "\r\n", -1) : NULL;
}

static const char *value_of(GStrv lines, const char *name)
{
    return g_environ_getenv(lines, name);
}

bool wire_key_pair_save(const WireKeyPair *pair, const char *path, GError **error)
{
    g_autofree char *text =
        g_strdup_printf("public=%s\nsecret=%s\n", pair->public_key.text, pair->secret_key.text);
    /* Replacing a file keeps its mode. */
    chmod(path, 0600);
    return files_write(path, text, strlen(text), 0600, error);
}

bool wire_key_pair_load(const char *path, WireKeyPair *pair, GError **error)
{
    g_auto(GStrv) lines = read_lines(path, error);
    if (lines == NULL) {
        return false;
    }
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
        return error_set(error, ERROR_INPUT,
                         "other users can read the secret key %s; run `chmod 600` on it", path);
    }
    return (wire_key_parse(value_of(lines, "secret"), &pair->secret_key) &&
            zmq_curve_public(pair->public_key.text, pair->secret_key.text) == 0 &&
            g_strcmp0(value_of(lines, "public"), pair->public_key.text) == 0) ||
           error_set(error, ERROR_INPUT, "%s is not a key file, or is damaged", path);
}

static bool create_once(const char *path, GError **error)
{
    const WireKeyPair pair = wire_key_pair_generate();
    g_autofree char *draft = g_strdup_printf("%s.%08x", path, g_random_int());
    const bool created = wire_key_pair_save(&pair, draft, error) &&
                         (link(draft, path) == 0 || errno == EEXIST ||
                          error_set_errno(error, "cannot create %s", path));
    unlink(draft);
    return created;
}

bool wire_key_pair_ensure(const char *path, WireKeyPair *pair, GError **error)
{
    return (access(path, F_OK) == 0 || create_once(path, error)) &&
           wire_key_pair_load(path, pair, error);
}

bool wire_address_save(const WireAddress *address, const char *path, GError **error)
{
    g_autofree char *text =
        g_strdup_printf("endpoint=%s\nkey=%s\n", address->endpoint, address->server_key.text);
    return files_write(path, text, strlen(text), 0644, error);
}

bool wire_address_load(const char *path, WireAddress *address, GError **error)
{
    g_auto(GStrv) lines = read_lines(path, error);
    if (lines == NULL) {
        return false;
    }
    const char *endpoint = value_of(lines, "endpoint");
    return (endpoint != NULL &&
            g_strlcpy(address->endpoint, endpoint, sizeof address->endpoint) <
                sizeof address->endpoint &&
            wire_key_parse(value_of(lines, "key"), &address->server_key)) ||
           error_set(error, ERROR_INPUT, "%s is not a controller's address, or is damaged", path);
}
