#include "tuning/table.h"

#include <glib.h>

const char *const compiler_names[] = {"gcc", "clang", "rustc", NULL};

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
