#include "profile/analysis/categories.h"

#include "base/arena.h"
#include "base/text/text.h"
#include "profile/kernel.h"
#include "profile/names.h"

#include <string.h>

/* A group is split when it holds this much of the time that no rule claimed. */
#define DOMINANT_SHARE 0.9
#define MAX_SPLITS 4

/* A prefix is the project's name if it has this many functions, and this much of its code's time.
 */
#define PROJECT_FUNCTIONS 8
#define PROJECT_SHARE 0.75

typedef struct {
    char *name, *pattern;
} Rule;

struct Categories {
    Arena *arena;
    GArray *rules;
};

/* A function that no rule claimed. */
typedef struct {
    char **category;
    char *path;
    double weight;
    size_t used;  /* bytes of `path` that the category names */
    bool settled; /* nothing more can be split off */
} Leftover;

Categories *categories_new(void)
{
    Arena *arena = arena_new();
    return arena_value(arena, Categories, {arena, arena_vector(arena, sizeof(Rule))});
}

void categories_free(Categories *categories)
{
    if (categories != NULL) {
        arena_free(categories->arena);
    }
}

void categories_add(Categories *categories, const char *name, const char *pattern)
{
    Rule rule = {arena_text(categories->arena, name), arena_text(categories->arena, pattern)};
    g_array_append_val(categories->rules, rule);
}

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
    for (; text != NULL && *prefixes != NULL; prefixes++) {
        if (text[0] == (*prefixes)[0] && g_str_has_prefix(text, *prefixes)) {
            return true;
        }
    }
    return false;
}

static bool has_any_part(const char *text, const char *const *parts)
{
    for (; text != NULL && *parts != NULL; parts++) {
        if (strstr(text, *parts) != NULL) {
            return true;
        }
    }
    return false;
}

/* Wherever Go is installed, no module may start with the name of one of its packages. */
static bool is_standard_go(const Function *function)
{
    static const char packages[] =
        " archive bufio bytes cmp compress container context crypto database debug encoding errors"
        " expvar flag fmt go hash html image index internal io iter log maps math mime net os path"
        " plugin reflect regexp runtime slices sort strconv strings sync syscall testing text time"
        " unicode unique vendor weak ";
    const char *file = function->file ?: "";
    const bool is_assembly = g_str_has_suffix(file, ".s");
    if (!is_assembly && !g_str_has_suffix(file, ".go")) {
        return false;
    }
    const char *name = function->normalized;
    const size_t length = strcspn(name, "./");
    g_autofree char *first = g_strdup_printf(" %.*s ", (int)length, name);
    /* A module's path may start with a host, as in "go.uber.org/zap.New". */
    const char *slash = name + strcspn(name, "/[");
    const bool is_host = name[length] == '.' && *slash == '/';
    return (!is_host && strstr(packages, first) != NULL) ||
           (is_assembly && (strstr(file, "runtime/") != NULL || strstr(file, "bytealg/") != NULL));
}

/* Go, Python, Node or the JVM itself, or a package that was installed for one. */
static bool is_of_runtime(const Function *function)
{
    static const char *const modules[] = {"/bin/python", "/lib/python3", "/libpython", "/bin/node",
                                          "/libjvm.so",  "/pkg/tool/",   "/go/bin/go", NULL};
    static const char *const folders[] = {"/lib/python3", "site-packages/", "node_modules/",
                                          "/pkg/mod/", NULL};
    static const char *const files[] = {"<", "node:", "/usr/share/", NULL};
    static const char *const names[] = {"(garbage collector)",
                                        "(program)",
                                        "java.",
                                        "javax.",
                                        "jdk.",
                                        "sun.",
                                        "com.sun.",
                                        "kotlin.",
                                        "scala.",
                                        NULL};
    return has_any_part(function->module, modules) || has_any_part(function->file, folders) ||
           has_any_prefix(function->file, files) || has_any_prefix(function->symbol, names) ||
           is_standard_go(function);
}

bool function_is_library(const Function *function)
{
    static const char *const modules[] = {"/usr/lib/", "/usr/lib64/", "/lib/",
                                          "/lib64/",   "[",           NULL};
    static const char *const files[] = {
        "/usr/include/",      "/usr/lib/",         "/rustc/",          "/rust/deps/",
        "library/alloc/src/", "library/core/src/", "library/std/src/", NULL};
    static const char *const names[] = {
        "std::", "core::", "alloc::", "hashbrown::", "__gnu_cxx::", "__rust", "[unknown]", NULL,
    };
    /* Rust's methods of traits start with their type, as in "<&mut alloc::String as Write>". */
    const char *name = function->normalized + strspn(function->normalized, "<&");
    name += g_str_has_prefix(name, "mut ") ? strlen("mut ") : 0;
    return has_any_prefix(function->module, modules) || has_any_prefix(function->file, files) ||
           has_any_prefix(name, names) || g_str_has_suffix(function->symbol, "@plt") ||
           is_of_runtime(function);
}

const char *library_category(const Function *function)
{
    g_autofree char *path = name_path(function->normalized);
    return kernel_category(function) ?: builtin_category(function->normalized, path, true);
}

const char *user_category(const Categories *categories, const Function *function)
{
    for (unsigned i = 0; categories != NULL && i < categories->rules->len; i++) {
        const Rule *rule = &g_array_index(categories->rules, Rule, i);
        if (name_matches(rule->pattern, function->normalized) ||
            text_matches_glob(rule->pattern, function->symbol)) {
            return rule->name;
        }
    }
    return NULL;
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

/* The length of the outermost namespace or crate. 0 if there is none, as in a closure of a plain
 * function, or in a trait's method for a type of the language, such as `<u64 as Sink>::put`. */
static size_t scope_length(const char *path, const Function *function)
{
    const char *scope = strstr(path, "::");
    if (scope == NULL || scope[2] == '{' || scope[2] == '$' || path + strcspn(path, "[(") < scope ||
        (function->normalized[0] == '<' && strstr(scope + 2, "::") == NULL)) {
        return 0;
    }
    return scope - path;
}

/* The length of a Go function's package, as in "net/http.Serve"; 0 in other languages. */
static size_t package_length(const char *path, const Function *function)
{
    bool is_go = g_str_has_prefix(path, "runtime.") ||
                 (function->file != NULL && g_str_has_suffix(function->file, ".go"));
    const char *dot = is_go ? strchr(last_part(path), '.') : NULL;
    return dot != NULL ? (size_t)(dot - path) : 0;
}

static void group_broadly(Leftover *leftover, const Function *function)
{
    leftover->used =
        package_length(leftover->path, function) ?: scope_length(leftover->path, function);
    if (leftover->used > 0) {
        *leftover->category = g_strndup(leftover->path, leftover->used);
        return;
    }
    const char *place = function->file != NULL ? function->file : function->module;
    if (function->module != NULL && function_is_library(function)) {
        place = function->module;
    }
    *leftover->category = g_strdup(place != NULL ? last_part(place) : "");
}

/* The length of the next finer prefix: up to the next "::", or in a C name the next '_'. */
static size_t finer_length(const Leftover *leftover)
{
    const char *path = leftover->path;
    const char *rest = path + leftover->used;
    rest += strspn(rest, ":_");
    const char *end = strstr(path, "::") != NULL ? strstr(rest, "::") : strchr(rest, '_');
    return end != NULL ? (size_t)(end - path) : strlen(path);
}

/* The name of the group that holds nearly all the weight, or NULL. */
static char *find_dominant(const GArray *leftovers)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    double all = 0;
    for (unsigned i = 0; i < leftovers->len; i++) {
        all += g_array_index(leftovers, Leftover, i).weight;
    }
    for (unsigned i = 0; i < leftovers->len; i++) {
        const Leftover *leftover = &g_array_index(leftovers, Leftover, i);
        double *sum = g_hash_table_lookup(sums, *leftover->category);
        if (sum == NULL) {
            g_hash_table_insert(sums, *leftover->category, sum = g_new0(double, 1));
        }
        *sum += leftover->weight;
        if (all > 0 && *sum >= all * DOMINANT_SHARE && !leftover->settled) {
            return g_strdup(*leftover->category);
        }
    }
    return NULL;
}

/* How many of the group's functions have each finer prefix. */
static GHashTable *count_prefixes(const GArray *leftovers, const char *group)
{
    GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < leftovers->len; i++) {
        const Leftover *leftover = &g_array_index(leftovers, Leftover, i);
        if (g_str_equal(*leftover->category, group)) {
            char *prefix = g_strndup(leftover->path, finer_length(leftover));
            unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, prefix));
            g_hash_table_insert(counts, prefix, GUINT_TO_POINTER(count + 1));
        }
    }
    return counts;
}

/* Scopes become "ledger::store". C functions become "store_*", or stand alone. */
static void split_group(GArray *leftovers, const char *group)
{
    g_autoptr(GHashTable) counts = count_prefixes(leftovers, group);
    for (unsigned i = 0; i < leftovers->len; i++) {
        Leftover *leftover = &g_array_index(leftovers, Leftover, i);
        if (!g_str_equal(*leftover->category, group) || leftover->path[0] == '\0') {
            continue;
        }
        leftover->used = finer_length(leftover);
        g_autofree char *prefix = g_strndup(leftover->path, leftover->used);
        bool is_scope = leftover->path[leftover->used] == ':';
        bool alone = !is_scope && GPOINTER_TO_UINT(g_hash_table_lookup(counts, prefix)) == 1;
        leftover->settled = alone || leftover->path[leftover->used] == '\0';
        g_free(*leftover->category);
        *leftover->category = leftover->settled ? g_strdup(leftover->path)
                                                : g_strconcat(prefix, is_scope ? "" : "_*", NULL);
    }
}

static void group_leftovers(GArray *leftovers)
{
    for (int round = 0; round < MAX_SPLITS; round++) {
        g_autofree char *dominant = find_dominant(leftovers);
        if (dominant == NULL) {
            break;
        }
        split_group(leftovers, dominant);
    }
    for (unsigned i = 0; i < leftovers->len; i++) {
        char **category = g_array_index(leftovers, Leftover, i).category;
        if (**category == '\0') {
            g_free(*category);
            *category = g_strdup("Other");
        }
    }
}

/* "YAML::" or "yaml_", for a name that starts so; or else "". */
static char *first_word(const char *name)
{
    const size_t length = strcspn(name, strstr(name, "::") != NULL ? ":<" : "_");
    return g_strndup(name, name[length] == ':' ? length + 2 : name[length] == '_' ? length + 1 : 0);
}

/* The crate that has `main`, as in "json_tool::", or the prefix of most of the project's code; or
 * "". Its name says what the program is for, and not what any one function does. */
static char *find_own_prefix(const Function *const *functions, const double *weights, size_t count)
{
    typedef struct {
        unsigned functions;
        double weight;
    } Use;

    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    double all = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = functions[i]->normalized;
        const char *scope = strstr(name, "::");
        if (scope != NULL && g_str_equal(scope, "::main")) {
            return g_strndup(name, scope + 2 - name);
        }
        if (weights[i] > 0 && !function_is_library(functions[i])) {
            g_autofree char *word = first_word(name);
            Use *use = g_hash_table_lookup(uses, word);
            if (use == NULL) {
                g_hash_table_insert(uses, g_steal_pointer(&word), use = g_new0(Use, 1));
            }
            *use = (Use){use->functions + 1, use->weight + weights[i]};
            all += weights[i];
        }
    }
    GHashTableIter words;
    g_hash_table_iter_init(&words, uses);
    for (gpointer word, use; g_hash_table_iter_next(&words, &word, &use);) {
        if (((Use *)use)->functions >= PROJECT_FUNCTIONS &&
            ((Use *)use)->weight >= PROJECT_SHARE * all) {
            return g_strdup(word);
        }
    }
    return g_strdup("");
}

GStrv categories_assign_each(const Categories *categories, const Function *const *functions,
                             const double *weights, size_t count)
{
    GStrv names = g_new0(char *, count + 1);
    g_autoptr(Arena) arena = arena_new();
    GArray *leftovers = arena_vector(arena, sizeof(Leftover));
    g_autofree char *own = find_own_prefix(functions, weights, count);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = name_path(functions[i]->normalized);
        const char *name = user_category(categories, functions[i]) ?: kernel_category(functions[i]);
        bool is_library = function_is_library(functions[i]);
        if (name == NULL) {
            const char *inner = path + (g_str_has_prefix(path, own) ? strlen(own) : 0);
            name = builtin_category(functions[i]->normalized, inner, is_library);
        }
        names[i] = g_strdup(name);
        if (names[i] == NULL) {
            /* The system's share has no say in whether the user's code is one lump. */
            Leftover leftover = {
                .category = &names[i],
                .path = arena_keep(arena, g_steal_pointer(&path), g_free),
                .weight = is_library ? 0 : weights[i],
            };
            group_broadly(&leftover, functions[i]);
            g_array_append_val(leftovers, leftover);
        }
    }
    group_leftovers(leftovers);
    return names;
}

GStrv categories_assign(const Categories *categories, const Profile *profile)
{
    g_autofree const Function **functions = g_new(const Function *, profile->function_count);
    g_autofree double *weights = g_new0(double, profile->function_count);
    for (FunctionId id = 0; id < profile->function_count; id++) {
        functions[id] = &profile->functions[id];
    }
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const CallTree *tree = ((const ProfileThread *)profile->threads->pdata[i])->tree;
        for (NodeId id = 1; id < tree->count; id++) {
            weights[tree->nodes[id].function] += tree->nodes[id].self;
        }
    }
    return categories_assign_each(categories, functions, weights, profile->function_count);
}
