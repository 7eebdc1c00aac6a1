#include "profile/names.h"

#include "base/text/text.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

/* Back references let a short symbol demangle to gigabytes, and long ones use much stack. */
#define MAX_SYMBOL 8192
#define MAX_DEMANGLED 65536

#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"

typedef int (*Demangler)(const char *, int, demangle_callbackref, void *);

typedef struct {
    GString *text;
    jmp_buf too_long;
} Demangling;

static void collect(const char *part, size_t length, void *context)
{
    Demangling *demangling = context;
    if (demangling->text->len + length > MAX_DEMANGLED) {
        longjmp(demangling->too_long, 1);
    }
    g_string_append_len(demangling->text, part, (gssize)length);
}

static bool demangle_with(Demangler demangler, const char *symbol, GString *text)
{
    Demangling demangling = {.text = g_string_truncate(text, 0)};
    if (setjmp(demangling.too_long) != 0) {
        return false;
    }
    return demangler(symbol, DMGL_NO_OPTS, collect, &demangling) != 0 && text->len > 0;
}

static void strip_rust_hash(char *name)
{
    char *hash = g_strrstr(name, "::h");
    if (hash != NULL && hash != name && strspn(hash + 3, HEX_DIGITS) == 16 && hash[19] == '\0') {
        *hash = '\0';
    }
}

/* A tool that takes a legacy Rust symbol for C++, as heaptrack does, leaves its escapes in:
 * "app::run::_$u7b$$u7b$closure$u7d$$u7d$". Mangled again, it demangles as Rust. */
static char *finish_rust_name(const char *name)
{
    g_autofree char *bare = g_strdup(name);
    strip_rust_hash(bare);
    g_auto(GStrv) parts = g_strsplit(bare, "::", -1);
    g_autoptr(GString) symbol = g_string_new("_ZN");
    for (GStrv part = parts; *part != NULL; part++) {
        g_string_append_printf(symbol, "%zu%s", strlen(*part), *part);
    }
    g_string_append(symbol, "17h" HEX_DIGITS "E");
    g_autoptr(GString) text = g_string_new(NULL);
    return g_strdup(demangle_with(rust_demangle_callback, symbol->str, text) ? text->str : name);
}

static bool has_rust_escapes(const char *name)
{
    return strchr(name, '$') != NULL && strstr(name, "::") != NULL &&
           (strstr(name, "$LT$") != NULL || strstr(name, "$u7b$") != NULL);
}

char *name_demangle(const char *symbol)
{
    if (has_rust_escapes(symbol) && strlen(symbol) <= MAX_SYMBOL) {
        return finish_rust_name(symbol);
    }
    if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R') || strlen(symbol) > MAX_SYMBOL) {
        return g_strdup(symbol);
    }
    g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));
    char *suffix = strstr(bare, ".llvm.");
    if (suffix != NULL) {
        *suffix = '\0';
    }
    /* Legacy Rust symbols are valid C++ too, so Rust goes first. */
    g_autoptr(GString) text = g_string_new(NULL);
    bool done = demangle_with(rust_demangle_callback, bare, text) ||
                demangle_with(cplus_demangle_v3_callback, bare, text);
    return g_strdup(done ? text->str : symbol);
}

/* Whether `text` is nothing but suffixes such as ".isra.0.cold". */
static bool is_clone_suffix(const char *text)
{
    static const char *const words[] = {"constprop", "isra",        "part",    "cold",
                                        "llvm",      "lto_priv",    "clone",   "localalias",
                                        "__uniq",    "specialized", "argelim", "argprom"};
    /* Compilers number these. Without a number they are names, as in "java.lang.Object.clone". */
    if (g_str_equal(text, ".part") || g_str_equal(text, ".clone")) {
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        size_t length = strlen(words[i]);
        if (strncmp(text + 1, words[i], length) == 0 &&
            (text[length + 1] == '\0' || text[length + 1] == '.')) {
            return true;
        }
    }
    /* Nested and local functions: "helper.1". A library's version, as in "libc.so.6", stays. */
    return text[1] != '\0' && text[1 + strspn(text + 1, DIGITS)] == '\0';
}

static void strip_clone_suffixes(char *name)
{
    char *clone = strstr(name, " [clone ");
    if (clone != NULL && clone != name) {
        *clone = '\0';
    }
    for (char *dot = strchr(name, '.'); dot != NULL; dot = strchr(dot + 1, '.')) {
        if (g_str_has_prefix(dot, ".so")) {
            return;
        }
        if (dot != name && is_clone_suffix(dot)) {
            *dot = '\0';
            return;
        }
    }
}

static void strip_version(char *name)
{
    char *at = strchr(name, '@');
    if (at != NULL && at != name &&
        (at[1] == '@' || g_ascii_isupper(at[1]) || g_str_equal(at, "@plt"))) {
        *at = '\0';
    }
}

/* Removes "[abi:cxx11]", and the "[1a2b3c4d5e6f7a8b]" that c++filt leaves after a crate. */
static void strip_tags(char *name)
{
    char *out = name;
    for (const char *in = name; *in != '\0';) {
        size_t length = *in == '[' && in != name ? strcspn(in + 1, "[]") : 0;
        bool closed = length > 0 && in[length + 1] == ']';
        if (closed && (g_str_has_prefix(in, "[abi:") ||
                       (length >= 12 && strspn(in + 1, HEX_DIGITS) == length))) {
            in += length + 2;
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
}

/* Whether `at` comes right after C++'s keyword, and not after a word such as "get_operator". */
static bool follows_operator(const char *name, const char *at)
{
    const ptrdiff_t length = strlen("operator");
    return at - name >= length && g_str_has_prefix(at - length, "operator") &&
           (at - name == length || at[-length - 1] == ':');
}

/* "Host::call(int) const" loses its end; "operator()" and "main (app.py)" do not. */
static void strip_parameters(char *name)
{
    char *close = strrchr(name, ')');
    if (close == NULL || (close[1] != '\0' && !g_str_equal(close + 1, " const"))) {
        return;
    }
    int depth = 0;
    for (char *at = close; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            if (at[-1] != ' ' && at[-1] != ':' && !follows_operator(name, at)) {
                *at = '\0';
            }
            return;
        }
    }
}

char *name_normalize(const char *name)
{
    char *normal = g_strdup(name);
    if (strpbrk(normal, ".@:[(") != NULL) {
        strip_version(normal);
        strip_clone_suffixes(normal);
        strip_rust_hash(normal);
        strip_tags(normal);
        strip_parameters(normal);
    }
    return normal;
}

/* Past the '>' that closes the '<' at `text`, or at the NUL. */
static const char *skip_generics(const char *text)
{
    int depth = 0;
    do {
        depth += (*text == '<') - (*text == '>' && text[-1] != '-');
        text++;
    } while (depth > 0 && *text != '\0');
    return text;
}

/* Asked of every character of every name, and nearly always settled by the first. */
static inline bool starts_with(const char *text, const char *prefix)
{
    return *text == *prefix && text[1] == prefix[1] && g_str_has_prefix(text, prefix);
}

static void append_without_generics(GString *path, const char *text, const char *end)
{
    while (text < end) {
        if (starts_with(text, "operator") && !g_ascii_isalnum(text[8]) && text[8] != '_') {
            size_t length = MIN(8 + strspn(text + 8, "<>=-"), (size_t)(end - text));
            g_string_append_len(path, text, (gssize)length);
            text += length;
        } else if (starts_with(text, "(anonymous namespace)::")) {
            text += strlen("(anonymous namespace)::");
        } else if (starts_with(text, ".<")) { /* Java's Cart.<init> */
            g_string_append_len(path, text, 2);
            text += 2;
        } else if (starts_with(text, "::<")) {
            text = skip_generics(text + 2);
        } else if (*text == '<' || starts_with(text, " <")) {
            text = skip_generics(strchr(text, '<'));
        } else {
            g_string_append_c(path, *text++);
        }
    }
}

char *name_path(const char *normalized)
{
    if (strpbrk(normalized, "<(") == NULL) {
        return g_strdup(normalized);
    }
    GString *path = g_string_new(NULL);
    const char *rest = normalized;
    if (normalized[0] == '<' && strstr(skip_generics(normalized), "::") != NULL) {
        rest = skip_generics(normalized);
        const char *type = normalized + strspn(normalized, "<&*");
        type += g_str_has_prefix(type, "mut ") || g_str_has_prefix(type, "dyn ") ? 4 : 0;
        append_without_generics(path, type, MIN(type + strcspn(type, "<>"), rest));
        const char *trait = strstr(path->str, " as ");
        g_string_truncate(path, trait != NULL ? (size_t)(trait - path->str) : path->len);
    }
    append_without_generics(path, rest, rest + strlen(rest));
    return g_string_free(path, false);
}

/* The star of "Tx::operator*" stands for itself. */
static bool fits(const char *wanted, const char *text)
{
    const char *wildcard = strpbrk(wanted, "*?");
    return wildcard == NULL || follows_operator(wanted, wildcard) ? g_str_equal(wanted, text)
                                                                  : text_matches_glob(wanted, text);
}

const char *name_next_part(const char *path)
{
    for (const char *at = path; *at != '\0' && *path != '['; at++) {
        if (at[0] == ':' && at[1] == ':') {
            return at + 2;
        }
        if (at[0] == '.' && at[1] != '\0' && at[1] != '.' && at[1] != ']') {
            return at + 1;
        }
    }
    return NULL;
}

/* Whether `wanted` is the whole of `path`, or all of it from one of its parts. */
static bool ends_path(const char *wanted, const char *path)
{
    const char *tail = path;
    while (tail != NULL && !fits(wanted, tail)) {
        tail = name_next_part(tail);
    }
    return tail != NULL;
}

/* "run::{{closure}}", "run(int)::{lambda()#1}::operator()" and clang's "run(int)::$_0::operator()"
 * all become "run". So do Go's "run.func1" and "run[...]", and Java's "lambda$run$0". */
static bool strip_closure(char *path)
{
    char *lambda = strstr(path, ".lambda$");
    if (lambda != NULL) {
        const char *method = lambda + strlen(".lambda$");
        const size_t length = strcspn(method, "$");
        memmove(lambda + 1, method, length);
        lambda[1 + length] = '\0';
        return true;
    }
    char *numbered = strstr(path, ".func");
    char *closure = strstr(path, "::{");
    closure = closure != NULL ? closure : strstr(path, "::$_");
    closure = closure == NULL && numbered != NULL && g_ascii_isdigit(numbered[strlen(".func")])
                  ? numbered
                  : closure;
    closure = closure != NULL ? closure : strstr(path, "[...]");
    if (closure != NULL) {
        *closure = '\0';
        strip_parameters(path);
    }
    return closure != NULL;
}

/* For "<app::Log as app::Sink>::append", whether `wanted` ends "app::Sink::append". */
static bool ends_trait_path(const char *wanted, const char *normalized)
{
    const char *trait = normalized[0] == '<' ? g_strrstr(normalized, " as ") : NULL;
    if (trait == NULL) {
        return false;
    }
    g_autofree char *as_type = g_strconcat("<", trait + strlen(" as "), NULL);
    g_autofree char *path = name_path(as_type);
    return ends_path(wanted, path);
}

bool name_matches(const char *wanted, const char *normalized)
{
    if (fits(wanted, normalized)) {
        return true;
    }
    g_autofree char *demangled = name_demangle(wanted);
    g_autofree char *plain = name_normalize(demangled);
    g_autofree char *wanted_path = name_path(plain);
    const char *tail =
        wanted_path + (g_str_has_prefix(wanted_path, "crate::") ? strlen("crate::") : 0);
    /* Without its generic arguments, a glob such as "*<Tx>*" would match far more. */
    if (tail[0] == '\0' || (strchr(plain, '<') != NULL && strpbrk(tail, "*?") != NULL)) {
        return false;
    }
    g_autofree char *path = name_path(normalized);
    return ends_path(tail, path) || ends_trait_path(tail, normalized) ||
           (strip_closure(path) && ends_path(tail, path));
}

bool name_matches_any(const char *const *wanted, const char *normalized)
{
    for (; *wanted != NULL; wanted++) {
        if (name_matches(*wanted, normalized)) {
            return true;
        }
    }
    return false;
}
