/* Values that must not be stored or shown, and the marks that stand in for them.
 *
 *     g_autoptr(Secrets) secrets = secrets_new();
 *     secrets_add_environment(secrets, environ);
 *     char *shown = secrets_mask(secrets, text);   // "key={secret:API_KEY}"
 *
 * Each value has a mark of its own, so whoever has the set can put the values back. A set may be
 * read by several threads once nothing is added to it any more. */
#pragma once

#include "base/text/span.h"

#define SECRET_MARK_START "{secret:"

typedef struct {
    char *name; /* unique in its set */
    char *value;
    /* Too short or too common to be told from other text, so it counts only as a URL's password. */
    bool is_trivial;
} Secret;

typedef struct Secrets Secrets;

Secrets *secrets_new(void);
void secrets_unref(Secrets *secrets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Secrets, secrets_unref)

/* A name that is taken gets a number. A value that comes under several is masked by the first. */
void secrets_add(Secrets *secrets, const char *name, const char *value);

/* Keeps values that are added later from getting this name. */
void secrets_reserve(Secrets *secrets, const char *name);

void secrets_add_all(Secrets *secrets, const Secrets *others);

/* Of const Secret *, in the order added. */
const GPtrArray *secrets_list(const Secrets *secrets);

/* Or NULL. */
const Secret *secrets_named(const Secrets *secrets, const char *name);

/* NAME=value entries, each ended by a NUL; and the way back. */
GBytes *secrets_pack(const Secrets *secrets);
void secrets_add_packed(Secrets *secrets, const void *data, size_t length);

/* What this process masks in its log and in its commands' output: at first the secrets of its
 * environment. The caller unrefs it. */
Secrets *secrets_in_force(void);
/* Replaces that, after adding the secrets of this process's environment to `secrets`. */
void secrets_enforce(Secrets *secrets);

typedef struct {
    Span text;
    const Secret *secret; /* NULL for a URL's password that is not in the set */
} SecretPlace;

/* Of SecretPlace, in order, and none overlapping. Any bytes will do, here and below. */
GArray *secrets_find(const Secrets *secrets, Span text);

char *secrets_mask(const Secrets *secrets, const char *text);

/* Another reference to `bytes`, if they hold no secret. */
GBytes *secrets_mask_bytes(const Secrets *secrets, GBytes *bytes);

/* Masks those in force, by replacing the file if it holds any. */
bool secrets_mask_file(const char *path, GError **error);

enum {
    SECRETS_MARGIN = 8192, /* bytes on either side of a cut that show what it runs through */
};

/* Appends `part` of `whole`, masked, with a mark also for a secret that its ends cut. */
void secrets_append_masked(const Secrets *secrets, GString *out, Span whole, Span part);

/* Appends `text` with the values in place of this set's marks. */
void secrets_append_unmasked(const Secrets *secrets, GString *out, Span text);

/* What looks like a secret (secret_guess.c). Each adds what it finds. */

/* The value if the name suggests one, and what secrets_add_command finds inside it. */
void secrets_add_variable(Secrets *secrets, const char *name, const char *value);
void secrets_add_environment(Secrets *secrets, char *const *env);

/* The variables of a .env file, or of what `env` or `export` prints. */
void secrets_add_listing(Secrets *secrets, Span text);

/* PASSWORD=x and --token x, and what secrets_add_evident finds. */
void secrets_add_command(Secrets *secrets, const char *line);

/* What its form gives away: passwords in URLs, private keys, and well-known services' tokens. */
void secrets_add_evident(Secrets *secrets, Span text);

/* Whether it is that of a .env file, and not of a template for one. */
bool secrets_is_listing_path(const char *path);

/* Whether a variable of this name may well hold one, whatever its value. */
bool secret_name_is_suspect(const char *name);

/* Whether masking the value everywhere would mangle ordinary text. */
bool secret_is_trivial(const char *value);

/* Of Span: where URLs have passwords. */
GArray *secret_url_passwords(Span text);
