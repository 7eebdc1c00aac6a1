#include "tasks/review/safeguards.h"

#include <stdbool.h>

enum {
    LEVELS = LEVEL_FULL - LEVEL_OFF + 1
};

/* Patterns of a flag that gives something up, and of one that asks for more than is usual. */
/* clang-format off */
#define LAX(flag) {"-f" flag, "-fno-" flag}
#define LAX_WITHOUT(flag) {"-fno-" flag, "-f" flag}
#define STRICT(flag) {NULL, "-fno-" flag, "-f" flag}
#define STRICT_WITHOUT(flag) {NULL, "-f" flag, "-fno-" flag}
/* clang-format on */

#define RUST_OFF "=(n|no|off|false)"
#define RUST_ON "(=(y|yes|on|true))?"
#define OPTIMIZED "-O|-Copt-level=[^0]"

static const char FLOATS[] = "exact floating point";
static const char CONTROL_FLOW[] = "control-flow protection";
static const char OVERFLOW[] = "the handling of overflow";
static const char LAYOUT[] = "the meaning of types";
static const char LIBRARY_CHECKS[] = "the C++ library's checks";

static const struct {
    Language language;
    const char *title;
    const char *flags[LEVELS]; /* patterns, from LEVEL_OFF up */
} TABLE[] = {
    {LANGUAGE_C,
     "the stack protector",
     {"-fno-stack-protector|-fstack-protector-explicit", NULL, "-fstack-protector",
      "-fstack-protector-strong", "-fstack-protector-all"}},
    {LANGUAGE_C,
     "stack clash protection",
     {"-fno-stack-clash-protection", NULL, "-fstack-clash-protection"}},
    {LANGUAGE_C,
     "the C library's checks",
     {"-U_FORTIFY_SOURCE|-D_FORTIFY_SOURCE=0", NULL, "-D_FORTIFY_SOURCE(=1)?",
      "-D_FORTIFY_SOURCE=2", "-D_FORTIFY_SOURCE=3"}},
    {LANGUAGE_C,
     LIBRARY_CHECKS,
     {"-U_GLIBCXX_ASSERTIONS|-D_GLIBCXX_NO_ASSERTIONS.*", NULL, "-D_GLIBCXX_ASSERTIONS.*"}},
    {LANGUAGE_C,
     LIBRARY_CHECKS,
     {"-D_LIBCPP_HARDENING_MODE=.*NONE", NULL, "-D_LIBCPP_HARDENING_MODE=.*FAST",
      "-D_LIBCPP_HARDENING_MODE=.*EXTENSIVE", "-D_LIBCPP_HARDENING_MODE=.*DEBUG"}},
    {LANGUAGE_C,
     CONTROL_FLOW,
     {"-fcf-protection=none", NULL, "-fcf-protection=(branch|return)", "-fcf-protection(=full)?"}},
    {LANGUAGE_C,
     CONTROL_FLOW,
     {"-mbranch-protection=none", NULL, "-mbranch-protection=(bti|pac-ret[^b]*)",
      "-mbranch-protection=(standard|.*\\+bti|bti\\+.*)"}},
    {LANGUAGE_C,
     CONTROL_FLOW,
     {NULL, "-mindirect-branch=keep|-mno-retpoline", "-mindirect-branch=thunk.*|-mretpoline"}},
    {LANGUAGE_C, "hardening", STRICT("hardened")},
    {LANGUAGE_C, "the sanitizers", {NULL, "-fno-sanitize=all", "-fsanitize=.*"}},
    {LANGUAGE_C,
     "the clearing of variables",
     {NULL, "-ftrivial-auto-var-init=uninitialized", "-ftrivial-auto-var-init=(zero|pattern)"}},
    {LANGUAGE_C,
     "the clearing of registers",
     {NULL, "-fzero-call-used-regs=skip", "-fzero-call-used-regs=(used|all).*"}},
    {LANGUAGE_C, "assertions", {"-DNDEBUG(=.*)?|-Dassert\\b.*", NULL, "-UNDEBUG"}},

    {LANGUAGE_C, FLOATS, {"-Ofast", "-O[0-9gsz]?"}},
    {LANGUAGE_C,
     FLOATS,
     {"-ffast-math|-ffp-model=(fast|aggressive)", "-fno-fast-math|-ffp-model=precise"}},
    {LANGUAGE_C, FLOATS, LAX("unsafe-math-optimizations")},
    {LANGUAGE_C,
     FLOATS,
     {"-ffinite-math-only|-fno-honor-(nans|infinities)", "-fno-finite-math-only"}},
    {LANGUAGE_C, FLOATS, LAX("associative-math")},
    {LANGUAGE_C, FLOATS, LAX("reciprocal-math")},
    {LANGUAGE_C, FLOATS,
     LAX("(cx-limited-range|cx-fortran-rules|approx-func|single-precision-constant)")},
    {LANGUAGE_C, FLOATS, LAX_WITHOUT("signed-zeros")},
    {LANGUAGE_C, FLOATS, LAX_WITHOUT("trapping-math")},
    {LANGUAGE_C, FLOATS, LAX_WITHOUT("math-errno")},
    {LANGUAGE_C, FLOATS, STRICT("(rounding-math|signaling-nans)")},
    {LANGUAGE_C, FLOATS, {NULL, "-ffp-contract=(fast|on)", "-ffp-contract=off"}},
    {LANGUAGE_C,
     FLOATS,
     {"-mdaz-ftz|-fdenormal-fp-math=p.*", "-mno-daz-ftz|-fdenormal-fp-math=ieee"}},
    {LANGUAGE_C, OVERFLOW, {NULL, "-fno-wrapv|-fstrict-overflow", "-fwrapv|-fno-strict-overflow"}},
    {LANGUAGE_C, OVERFLOW, STRICT("trapv")},
    {LANGUAGE_C, "the rules for aliasing", STRICT_WITHOUT("strict-aliasing")},
    {LANGUAGE_C, "null pointer checks", STRICT_WITHOUT("delete-null-pointer-checks")},
    {LANGUAGE_C, "thread safety", LAX("allow-store-data-races")},
    {LANGUAGE_C, "thread safety", LAX_WITHOUT("threadsafe-statics")},
    {LANGUAGE_C, "exceptions", {"-fno-exceptions", NULL, "-fexceptions"}},
    {LANGUAGE_C, LAYOUT, LAX("(short-enums|strict-enums|pack-struct.*)")},
    {LANGUAGE_C, LAYOUT, LAX("(un)?signed-char")},
    {LANGUAGE_C, LAYOUT, STRICT("(un)?signed-char")},

    {LANGUAGE_RUST,
     "debug assertions",
     {"-Cdebug-assertions" RUST_OFF "|" OPTIMIZED, "-Cdebug-assertions" RUST_ON "|-Copt-level=0"}},
    {LANGUAGE_RUST,
     "overflow checks",
     {"-C(overflow-checks|debug-assertions)" RUST_OFF "|" OPTIMIZED,
      "-C(overflow-checks|debug-assertions)" RUST_ON "|-Copt-level=0"}},
    {LANGUAGE_RUST, "the handling of panics", {"-Cpanic=.*abort", "-Cpanic=unwind"}},

    {LANGUAGE_GO, "bounds checks", {"-B(=[1-9]|=true)?"}},
    {LANGUAGE_GO, "the collector's write barriers", {"-wb=(0|false)"}},
};
G_STATIC_ASSERT(G_N_ELEMENTS(TABLE) == SAFEGUARD_COUNT);

struct Safeguards {
    GRegex *flags[SAFEGUARD_COUNT][LEVELS];
};

const Safeguards *safeguards_new(Arena *arena)
{
    Safeguards *safeguards = arena_array(arena, Safeguards, 1);
    for (size_t i = 0; i < SAFEGUARD_COUNT; i++) {
        for (size_t j = 0; j < LEVELS; j++) {
            if (TABLE[i].flags[j] != NULL) {
                const char *whole = arena_printf(arena, "^(%s)$", TABLE[i].flags[j]);
                safeguards->flags[i][j] = arena_keep(
                    arena, g_regex_new(whole, G_REGEX_RAW, 0, NULL), (GDestroyNotify)g_regex_unref);
            }
        }
    }
    return safeguards;
}

/* The last flag wins, except that one which only implies a setting yields to one that names it. */
static int precedence(const char *flag)
{
    if (flag == NULL || g_str_has_prefix(flag, "-O") || g_str_has_prefix(flag, "-Copt-level")) {
        return flag != NULL;
    }
    return g_str_has_prefix(flag, "-Cdebug-assertions") ? 2 : 3;
}

static void apply_flag(GRegex *const patterns[LEVELS], const char *flag, Stance *stance)
{
    for (int i = 0; i < LEVELS && precedence(flag) >= precedence(stance->flag); i++) {
        if (patterns[i] != NULL && g_regex_match(patterns[i], flag, 0, NULL)) {
            *stance = (Stance){(Level)(LEVEL_OFF + i), flag};
        }
    }
}

Stances safeguards_read(const Safeguards *safeguards, Language language, const char *const *flags)
{
    Stances stances = {0};
    for (; *flags != NULL; flags++) {
        for (size_t i = 0; **flags == '-' && i < SAFEGUARD_COUNT; i++) {
            if (TABLE[i].language == language) {
                apply_flag(safeguards->flags[i], *flags, &stances.to[i]);
            }
        }
    }
    return stances;
}

const char *safeguard_title(size_t index)
{
    return TABLE[index].title;
}

Level safeguard_top_level(size_t index)
{
    Level top = LEVEL_FULL;
    while (top > LEVEL_USUAL && TABLE[index].flags[top - LEVEL_OFF] == NULL) {
        top--;
    }
    return top;
}

const char *stance_describe_fall(Arena *arena, Stance before, Stance after)
{
    return precedence(after.flag) < precedence(before.flag)
               ? arena_printf(arena, "loses %s", before.flag)
               : arena_printf(arena, "gets %s", after.flag);
}
