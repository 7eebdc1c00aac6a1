#include "host/facts.h"

#include "base/text/text.h"
#include "run/host_lock.h"
#include "run/toolchain.h"

#include <gnu/libc-version.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    FINGERPRINT_LENGTH = 16,
};

/* `flags` are the kernel's words, and `name` is GCC's. */
typedef struct {
    const char *name;
    const char *flags;
} Feature;

/* Each level needs those before it. */
static const Feature X86_LEVELS[] = {
    {"x86-64", "sse2"},
    {"x86-64-v2", "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3"},
    {"x86-64-v3", "avx avx2 bmi1 bmi2 f16c fma abm movbe xsave"},
    {"x86-64-v4", "avx512f avx512bw avx512cd avx512dq avx512vl"},
    {0},
};

static const Feature X86_EXTENSIONS[] = {
    {"adx", "adx"},
    {"aes", "aes"},
    {"pclmul", "pclmulqdq"},
    {"sha", "sha_ni"},
    {"gfni", "gfni"},
    {"vaes", "vaes avx2"},
    {"vpclmulqdq", "vpclmulqdq avx2"},
    {"avxvnni", "avx_vnni"},
    {"avx512ifma", "avx512ifma"},
    {"avx512vbmi", "avx512vbmi"},
    {"avx512vbmi2", "avx512_vbmi2"},
    {"avx512vnni", "avx512_vnni"},
    {"avx512bitalg", "avx512_bitalg"},
    {"avx512vpopcntdq", "avx512_vpopcntdq"},
    {0},
};

static const Feature ARM_LEVELS[] = {{"armv8-a", "fp asimd"}, {0}};

static const Feature ARM_EXTENSIONS[] = {
    {"crc", "crc32"},       {"lse", "atomics"}, {"aes", "aes pmull"}, {"sha2", "sha1 sha2"},
    {"dotprod", "asimddp"}, {"sve", "sve"},     {"sve2", "sve2"},     {0},
};

static char *cpuinfo_value(const char *cpuinfo, const char *key, Arena *arena)
{
    g_autofree char *pattern = g_strdup_printf("^(?:%s)[ \t]*: *(.+)$", key);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, cpuinfo, 0, &match)) {
        return NULL;
    }
    g_autofree char *value = g_match_info_fetch(match, 1);
    return arena_keep(arena, text_one_line(g_strstrip(value)), g_free);
}

static bool has_feature(char **flags, const Feature *feature)
{
    g_auto(GStrv) needed = g_strsplit(feature->flags, " ", -1);
    for (char **flag = needed; *flag != NULL; flag++) {
        if (!g_strv_contains((const char *const *)flags, *flag)) {
            return false;
        }
    }
    return true;
}

void facts_read_cpu(Pb__HostFacts *facts, const char *cpuinfo, const char *architecture,
                    Arena *arena)
{
    const char *part = cpuinfo_value(cpuinfo, "CPU part", arena);
    facts->cpu_model = cpuinfo_value(cpuinfo, "model name|cpu|uarch", arena)
                           ?: part != NULL ? arena_printf(arena, "Arm part %s", part)
                                           : NULL;
    const bool is_x86 = g_str_equal(architecture, "x86_64");
    if (!is_x86 && !g_str_equal(architecture, "aarch64")) {
        return;
    }
    g_auto(GStrv) flags =
        g_strsplit(cpuinfo_value(cpuinfo, "flags|Features", arena) ?: "", " ", -1);
    for (const Feature *level = is_x86 ? X86_LEVELS : ARM_LEVELS;
         level->name != NULL && has_feature(flags, level); level++) {
        facts->cpu_march = (char *)level->name;
    }
    GPtrArray *extensions = arena_list(arena);
    for (const Feature *extension = is_x86 ? X86_EXTENSIONS : ARM_EXTENSIONS;
         extension->name != NULL; extension++) {
        if (has_feature(flags, extension)) {
            g_ptr_array_add(extensions, (char *)extension->name);
        }
    }
    facts->cpu_extensions = (char **)extensions->pdata;
    facts->n_cpu_extensions = extensions->len;
}

static const char *read_or_empty(const char *path, Arena *arena)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? arena_keep(arena, text, g_free) : "";
}

static char *fingerprint(const char *description, Arena *arena)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, description, -1);
    return arena_printf(arena, "%.*s", FINGERPRINT_LENGTH, hash);
}

Pb__HostFacts *facts_gather(Arena *arena)
{
    struct utsname system;
    uname(&system);
    g_autofree char *os = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    g_autofree char *lock = host_lock_path();
    const char *boot = read_or_empty("/proc/sys/kernel/random/boot_id", arena);
    Pb__HostFacts *facts = arena_value(arena, Pb__HostFacts, PB__HOST_FACTS__INIT);
    facts->os = os != NULL ? arena_keep(arena, text_one_line(os), g_free) : NULL;
    facts->kernel = arena_keep(arena, text_one_line(system.release), g_free);
    facts->libc = arena_printf(arena, "glibc %s", gnu_get_libc_version());
    facts->has_cpu_count = facts->has_memory_bytes = true;
    facts->cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
    facts->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    facts->toolchain = toolchain_fingerprint(environ, arena);
    facts->machine = fingerprint(arena_printf(arena, "%s %s", boot, lock), arena);
    facts_read_cpu(facts, read_or_empty("/proc/cpuinfo", arena), system.machine, arena);
    return facts;
}
