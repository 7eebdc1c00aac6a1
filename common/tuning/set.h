/* The tunings of one commit, as a map from name to value. perfctl.tuning.yaml beside its
 * perfctl.yaml holds it:
 *
 *     lto: true
 *     native: x86-64-v3+aes+sha
 *     env: {BATCH: "64"}
 */
#pragma once

#include "base/error.h"
#include "tuning/table.h"

#define TUNING_FILE "perfctl.tuning.yaml"

/* A TUNING_CPU's value is GCC's -march, then each extension after a "+". That of a tuning with
 * options is those chosen, joined by "+". Any other's is this. */
#define TUNING_ON "true"

/* Starts a setting that is a variable's, as in env.BATCH=64. */
#define TUNING_ENV_PREFIX "env."

/* All zero is the empty set. */
typedef struct {
    GStrv entries;   /* each is NAME=value */
    GStrv variables; /* likewise, those under `env` */
} TuningSet;

void tuning_set_clear(TuningSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TuningSet, tuning_set_clear)

/* NULL unless it is a member. */
const char *tuning_set_value(const TuningSet *set, const Tuning *tuning);

/* The first member of that kind, or NULL. */
const Tuning *tuning_set_find(const TuningSet *set, TuningKind kind);

/* The member that displaces `tuning`, or NULL. */
const Tuning *tuning_set_rival(const TuningSet *set, const Tuning *tuning);

/* Removes the members that it displaces. False if it would have no effect beside a member, or
 * would displace one although `may_displace` is false. */
bool tuning_set_put(TuningSet *set, const Tuning *tuning, const char *value, bool may_displace);

/* ERROR_INPUT unless the name is a variable's that perfctl does not need for itself. */
bool tuning_set_put_variable(TuningSet *set, const char *name, const char *value, GError **error);

/* The variables that the program gets over those of `env`, each NAME=value; NULL if none. */
GStrv tuning_set_variables(const TuningSet *set, char *const *env);

/* Whether both give compilers the same flags. */
bool tuning_set_builds_alike(const TuningSet *a, const TuningSet *b);

/* Reads the file's content, as any editor saved it, into an empty set. An error is ERROR_INPUT. */
bool tuning_set_parse(GBytes *content, TuningSet *set, GError **error);

/* Reads the file in `folder`. Without one, the set stays empty. */
bool tuning_set_load(const char *folder, TuningSet *set, GError **error);

char *tuning_set_format(const TuningSet *set);

/* ERROR_INPUT unless the tuning can have this value. The functions below need one that it can. */
bool tuning_check_value(const Tuning *tuning, const char *value, GError **error);

/* What a TUNING_RUNTIME puts into its variable. */
const char *tuning_words(const Tuning *tuning, const char *value);

/* A tuning's flags for one compiler, separated by spaces, or NULL. */
char *tuning_flags(const Tuning *tuning, Compiler compiler, const char *value);
