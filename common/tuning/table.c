#include "tuning/table.h"

#include "base/text/text.h"

#include <string.h>

const char *const compiler_names[] = {"gcc", "clang", "rustc", "go", NULL};

/* A program binds all its symbols when it is linked, and none can replace its own. A shared library
 * may count on lazy binding or on being interposed, so a project with one gets neither of the first
 * two. */
static const TuningOption flag_options[] = {
    {"plt", "no-plt", {"-fno-plt", "-fno-plt"}, .in_use = " -fno-plt ", .changes_libraries = true},
    {"interposition",
     "no-interposition",
     {"-fno-semantic-interposition", "-fno-semantic-interposition"},
     .in_use = " -fno-semantic-interposition ",
     .needs = " -f(PIC|pic) ",
     .changes_libraries = true},
    {"inlining",
     "inline",
     {"-finline-limit=600", "-mllvm -inline-threshold=600", "-Cllvm-args=--inline-threshold=600"},
     .in_use = "-finline-limit|inline-threshold| -fno-inline "},
    {"unrolling",
     "unroll",
     {"-funroll-loops --param=max-unroll-times=4", "-mllvm -unroll-threshold=600",
      "-Cllvm-args=--unroll-threshold=600"},
     .in_use = " -f(no-)?unroll|unroll-threshold"},
    {NULL, "O2", .flags = {"-O2", "-O2"}},
    {NULL, "O3", .flags = {"-O3", "-O3"}},
    {0},
};

/* The heap peaks at 1 + GOGC/100 times what is live, and GOGC starts at 100. */
static const TuningOption gogc_options[] = {
    {"GOGC", "150", .words = "150", .memory = 0.25},
    {"GOGC", "190", .words = "190", .memory = 0.45},
    {"GOGC", "400", .words = "400", .memory = 1.5},
    {"GOGC", "800", .words = "800", .memory = 3.5},
    {0},
};

/* The others give up throughput for short pauses. */
static const TuningOption collector_options[] = {
    {"collector", "serial", .words = "-XX:+UseSerialGC"},
    {"collector", "parallel", .words = "-XX:+UseParallelGC"},
    {0},
};

const Tuning tunings[] = {
    {
        .name = "pgo",
        .title = "Profile-guided optimization (PGO)",
        .subject = "Add a build with profile-guided optimization",
        .kind = TUNING_PROFILE,
        .saves_elsewhere = 0.10,
        .flags = {"-fprofile-use={profile} -fprofile-correction", "-fprofile-use={profile}",
                  "-Cprofile-use={profile}"},
        .training_flags = {"-fprofile-generate={profile}", "-fprofile-generate={profile}",
                           "-Cprofile-generate={profile}"},
        .in_use = " -[fC](auto-profile|profile-(instr-|sample-)?(use|generate))",
    },
    {
        .name = "lto",
        .title = "Link-time optimization (LTO)",
        .subject = "Build with link-time optimization",
        .saves_elsewhere = 0.06,
        .flags = {"-flto=auto", "-flto=thin", "-Clto=fat"},
        /* Without the policy, a project that asks for CMake before 3.9 ignores it. */
        .cmake = "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON -DCMAKE_POLICY_DEFAULT_CMP0069=NEW",
        .meson = "-Db_lto=true",
        .cargo = "lto = \"fat\"",
        .in_use = " -flto(?!.* -fno-lto)| -Clto(=(fat|yes|y|on|true))? ",
    },
    {
        .name = "one-codegen-unit",
        .title = "One codegen unit",
        .subject = "Build each crate as one codegen unit",
        .saves_elsewhere = 0.03,
        .flags = {[COMPILER_RUSTC] = "-Ccodegen-units=1"},
        .cargo = "codegen-units = 1",
        .in_use = " -Ccodegen-units=1 ",
    },
    {
        .name = "o3",
        .title = "Compile with -O3",
        .in_traces = true,
        .saves_elsewhere = 0.025,
        .saves_unoptimized = 0.5,
        .flags = {"-O3", "-O3", "-Copt-level=3"},
        .meson = "-Doptimization=3",
        .cargo = "opt-level = 3",
        .in_use = " -O(3|fast) (?!(.* )?-O)| -Copt-level=3 ",
    },
    {
        .name = "native",
        .title = "Compile for the measure host's CPU (-march=native)",
        .subject = "Compile for newer CPUs only",
        .kind = TUNING_CPU,
        .opt_in = true,
        .in_traces = true,
        .saves_elsewhere = 0.03,
        .in_use = " -(march|mcpu|Ctarget-cpu)=native",
    },
    {
        .name = "flags",
        .title = "Compiler flags",
        .subject = "Add compiler flags",
        .saves_elsewhere = 0.0095,
        .options = flag_options,
    },
    {
        .name = "mimalloc",
        .title = "Allocate with mimalloc",
        .kind = TUNING_ALLOCATOR,
        .saves_allocating = 0.7,
        .saves_elsewhere = 0.015,
        .libraries = "libmimalloc.so libmimalloc.so.2 libmimalloc.so.3",
        .package = "libmimalloc-dev", /* the library's own is named after its version */
        .in_use = "libmimalloc",
        .symbols = "^mi_malloc(_aligned)?$",
    },
    {
        .name = "tcmalloc",
        .title = "Allocate with tcmalloc",
        .kind = TUNING_ALLOCATOR,
        .saves_allocating = 0.6,
        .saves_elsewhere = 0.012,
        .libraries = "libtcmalloc_minimal.so.4 libtcmalloc.so.4",
        .package = "libtcmalloc-minimal4",
        .in_use = "libtcmalloc",
        .symbols = "^tc_malloc$",
    },
    {
        .name = "jemalloc",
        .title = "Allocate with jemalloc",
        .kind = TUNING_ALLOCATOR,
        .saves_allocating = 0.5,
        .saves_elsewhere = 0.01,
        .libraries = "libjemalloc.so.2",
        .package = "libjemalloc2",
        .in_use = "libjemalloc",
        .symbols = "^(je_|_rjem_)?mallocx$",
    },
    {
        .name = "malloc-arena",
        .title = "Keep freed memory in malloc's arenas",
        .kind = TUNING_GLIBC_MALLOC,
        .saves_allocating = 0.3,
        .saves_elsewhere = 0.008,
        .variable = "GLIBC_TUNABLES=glibc.malloc.top_pad=16777216:"
                    "glibc.malloc.trim_threshold=268435456:glibc.malloc.mmap_threshold=33554432",
        .in_use = "(?i)malloc[._](top_pad|trim_threshold|mmap_threshold)",
    },
    {
        .name = "huge-pages",
        .title = "Have malloc ask for huge pages",
        .kind = TUNING_GLIBC_MALLOC,
        .saves_allocating = 0.1,
        .saves_elsewhere = 0.009,
        .variable = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1",
        .in_use = "malloc\\.hugetlb",
    },
    {
        .name = "one-arena",
        .title = "Have all threads share one malloc arena",
        .kind = TUNING_GLIBC_MALLOC,
        .needs_threads = true,
        .saves_allocating = 0.02,
        .saves_elsewhere = 0.002,
        .variable = "GLIBC_TUNABLES=glibc.malloc.arena_max=1",
        .in_use = "(?i)malloc[._]arena_max",
    },
    {
        .name = "gogc",
        .title = "Collect Go's garbage less often (GOGC)",
        .kind = TUNING_RUNTIME,
        .saves_allocating = 0.4,
        .saves_elsewhere = 0.1,
        .options = gogc_options,
        .variable = "GOGC",
        .runtime = "Go",
        .in_use = "\\bGO(GC|MEMLIMIT)=",
    },
    {
        .name = "jvm-collector",
        .title = "Choose the JVM's garbage collector",
        .kind = TUNING_RUNTIME,
        .saves_allocating = 0.3,
        .saves_elsewhere = 0.05,
        .options = collector_options,
        .variable = "JAVA_TOOL_OPTIONS",
        .runtime = "Java",
        .joins = true,
        .in_use = "-XX:\\+Use\\w+GC\\b",
    },
    {0},
};

const Tuning *tuning_find(const char *name)
{
    for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
        if (g_strcmp0(tuning->name, name) == 0) {
            return tuning;
        }
    }
    return NULL;
}

static void *list_names(void *list)
{
    const char **names = list;
    for (size_t i = 0; i < G_N_ELEMENTS(tunings); i++) {
        names[i] = tunings[i].name;
    }
    return names;
}

const char *const *tuning_names(void)
{
    static const char *names[G_N_ELEMENTS(tunings)];
    static GOnce listed = G_ONCE_INIT;
    return g_once(&listed, list_names, names);
}

bool tuning_changes_build(const Tuning *tuning)
{
    return tuning->libraries == NULL && tuning->variable == NULL;
}

bool tuning_needs_launcher(const Tuning *tuning)
{
    return tuning->kind == TUNING_ALLOCATOR || tuning->kind == TUNING_GLIBC_MALLOC;
}

const TuningOption *tuning_find_option(const Tuning *tuning, const char *part)
{
    const char *end = strchrnul(part, TUNING_FILE_IN_VALUE);
    g_autofree char *value = g_strndup(part, (size_t)(end - part));
    const bool has_file =
        *end != '\0' &&
        text_matches("^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}\\.(c|cc|cpp|cxx|C)\\z", end + 1);
    for (const TuningOption *option = tuning->options; option->value != NULL; option++) {
        if (g_str_equal(option->value, value) && (option->knob == NULL ? has_file : *end == '\0')) {
            return option;
        }
    }
    return NULL;
}

bool tuning_displaces(const Tuning *tuning, const Tuning *other)
{
    return tuning != other && tuning->kind == TUNING_ALLOCATOR &&
           (other->kind == TUNING_ALLOCATOR || other->kind == TUNING_GLIBC_MALLOC);
}

double tuning_expected_gain(const Tuning *tuning, double allocating)
{
    const double saved =
        tuning->saves_allocating * allocating + tuning->saves_elsewhere * (1 - allocating);
    return saved / (1 - saved);
}
