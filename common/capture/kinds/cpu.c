/* Where time on the CPU goes, by perf's samples. */
#include "capture/kinds/cpu.h"

#include "base/text/units.h"
#include "capture/accounts.h"
#include "capture/kind.h"
#include "capture/runtimes/runtime.h"
#include "capture/subject.h"
#include "profile/elf_file.h"
#include "profile/kernel.h"
#include "profile/sources.h"
#include "run/process/procfs.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

#define DATA "perf.data"

/* The share of samples from which a flaw of theirs is explained. */
#define NOTABLE_SHARE 0.2

enum {
    FRAME_POINTER = 6, /* rbp, as DWARF numbers it */
    SHORTEST_LOOP = 12,
    MOST_FUNCTIONS = 5000,

    DEFAULT_HERTZ = 99,
    FEW_SAMPLES = 30,

    /* For a session. */
    LEAST_HERTZ = 11,
    MOST_HERTZ = 19997,
    BUFFER_PAGES = 2048, /* a thousand samples with their stacks */
};

/* .eh_frame_hdr as every linker writes it. A sorted table of functions follows. */
typedef struct {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t pointer;
    uint32_t count;
} IndexHeader;

typedef struct {
    int32_t start, description; /* from the header */
} IndexEntry;

/* Reads the function's unwinding rules from `start`, until they end or reach `limit`. */
static bool lacks_frame_pointer(Dwarf_CFI *rules, uint64_t start, uint64_t limit)
{
    uint64_t at = start;
    for (Dwarf_Frame *row = NULL; at < limit && dwarf_cfi_addrframe(rules, at, &row) == 0;) {
        Dwarf_Op *base = NULL;
        size_t count = 0;
        Dwarf_Addr end = limit;
        dwarf_frame_info(row, NULL, &end, NULL);
        /* A frame with a realigned stack has an expression, which goes through rbp too. */
        const bool has_pointer = dwarf_frame_cfa(row, &base, &count) == 0 && count > 0 &&
                                 (count > 1 || base->number == FRAME_POINTER);
        free(row);
        if (has_pointer) {
            return false;
        }
        at = MAX(end, at + 1);
    }
    return at - start >= SHORTEST_LOOP;
}

static bool all_have_frame_pointers(const ElfFile *file, Dwarf_CFI *rules, const ElfSection *index,
                                    const GElf_Shdr *code)
{
    IndexHeader header;
    memcpy(&header, index->bytes, sizeof header);
    if (header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        header.count > (index->header.sh_size - sizeof header) / sizeof(IndexEntry)) {
        return false;
    }
    const uint64_t code_end = code->sh_addr + code->sh_size;
    for (size_t i = 0; i < header.count; i += 1 + header.count / MOST_FUNCTIONS) {
        IndexEntry entries[2];
        const bool is_last = i + 1 == header.count;
        memcpy(entries, index->bytes + sizeof header + i * sizeof *entries,
               is_last ? sizeof *entries : sizeof entries);
        const uint64_t start = index->header.sh_addr + entries[0].start;
        const uint64_t limit = is_last ? code_end : index->header.sh_addr + entries[1].start;
        if (start >= code->sh_addr && start != file->header.e_entry &&
            lacks_frame_pointer(rules, start, MIN(limit, code_end))) {
            return false;
        }
    }
    return true;
}

/* Whether frame pointers lead through all of a program's own functions, or it has nothing better.
 * One function without hides its caller, and gcc leaves them out of small leaves even under
 * -fno-omit-frame-pointer. False for a script, and for a file that cannot be read. */
static bool call_graph_suits_frame_pointers(const char *program)
{
    g_autoptr(ElfFile) file = elf_file_open(program);
    ElfSection code;
    ElfSection index;
    if (file == NULL || !elf_file_find_section(file, ".text", &code)) {
        return false;
    }
    /* Go leaves them out of small leaves too, and has its rules among its debug information. */
    if (elf_file_find_section(file, ".go.buildinfo", NULL)) {
        return !elf_file_find_section(file, ".debug_frame", NULL);
    }
    if (!elf_file_find_section(file, ".eh_frame", NULL)) {
        return true;
    }
    if (file->header.e_machine != EM_X86_64 ||
        !elf_file_find_section(file, ".eh_frame_hdr", &index) || index.bytes == NULL ||
        index.header.sh_size < sizeof(IndexHeader)) {
        return false;
    }
    Dwarf_CFI *rules = dwarf_getcfi_elf(file->elf);
    const bool suits = rules != NULL && all_have_frame_pointers(file, rules, &index, &code.header);
    dwarf_cfi_end(rules);
    return suits;
}

static unsigned hertz_of(const Capture *capture)
{
    return capture->request->frequency ?: DEFAULT_HERTZ;
}

static GPtrArray *list_options(Capture *capture, bool with_kernel, GError **error)
{
    const CaptureRequest *request = capture->request;
    if (!perf_check(capture->pid, PERF_SCOPE_USER, error)) {
        error_prefix(error, "%s",
                     request->is_unattended ? ""
                                            : "--kind stacks needs no perf, but this kind does: ");
        return NULL;
    }
    if (request->kernel && !perf_check(capture->pid, PERF_SCOPE_KERNEL, error)) {
        error_prefix(error, "leave out --kernel to see the program's own code; ");
        return NULL;
    }
    const char *call_graph = request->call_graph;
    if (call_graph == NULL) {
        call_graph =
            call_graph_suits_frame_pointers(subject_program(capture, NULL)) ? "fp" : "dwarf";
    }
    const char *event = request->event ?: "cpu-clock";
    capture->method = arena_printf(capture->arena, "perf: %s at %u Hz, --call-graph %s", event,
                                   hertz_of(capture), call_graph);
    const char *hertz = arena_printf(capture->arena, "%u", hertz_of(capture));
    const char *const *words = ARGV("-e", event, "-F", hertz, "--call-graph", call_graph,
                                    with_kernel ? NULL : "--user-callchains");
    GPtrArray *options = arena_list(capture->arena);
    for (const char *const *word = words; *word != NULL; word++) {
        g_ptr_array_add(options, (char *)*word);
    }
    return options;
}

GPtrArray *cpu_plan(Capture *capture, GError **error)
{
    return list_options(capture, capture->request->kernel, error);
}

Perf *cpu_start(const Capture *capture, const GPtrArray *options, const char *path, GError **error)
{
    const char *const *words = (const char *const *)options->pdata;
    g_autofree char *alone = g_strdup_printf("%d", capture->pid);
    g_autoptr(GString) family = g_string_new(alone);
    g_autoptr(GArray) descendants = procfs_descendants(capture->pid);
    for (unsigned i = 0; i < descendants->len; i++) {
        g_string_append_printf(family, ",%d", g_array_index(descendants, pid_t, i));
    }
    /* perf gives up if one of them has just ended, or is another user's. */
    Perf *perf = descendants->len > 0 ? perf_record(family->str, words, path, NULL) : NULL;
    return perf != NULL ? perf : perf_record(alone, words, path, error);
}

static bool record(Capture *capture, GError **error)
{
    /* The kernel's frames tell the cause of the time in it. */
    GPtrArray *options = runtimes_open(capture, hertz_of(capture), error)
                             ? list_options(capture, perf_check(0, PERF_SCOPE_KERNEL, NULL), error)
                             : NULL;
    if (options == NULL) {
        return false;
    }
    if (capture->request->is_unattended) {
        g_ptr_array_add(options, arena_printf(capture->arena, "--mmap-pages=%u",
                                              perf_buffer_pages(BUFFER_PAGES)));
    }
    capture->raw = capture_path(capture, DATA);
    g_autoptr(Perf) perf = cpu_start(capture, options, capture->raw, error);
    return perf != NULL && runtimes_follow(capture, error) && perf_stop(perf, error);
}

static bool explain_no_samples(const Capture *capture, GError **error)
{
    const CaptureRequest *request = capture->request;
    const Formatted wall = units_duration((double)capture->wall_ns);
    if (request->is_unattended) {
        return capture_fail_empty(error, "the run is too short, or uses next to no CPU time");
    }
    if (request->event != NULL) {
        return capture_fail_empty(
            error, "there are no samples: %s did not occur in %s. Try without --event",
            request->event, wall.text);
    }
    if (request->command == NULL) {
        return capture_fail_empty(
            error,
            "there are no samples: process %d was idle for these %s. Put it under "
            "load, or see what it waits for with --kind stacks or --kind offcpu",
            request->pid, wall.text);
    }
    const double cpu_ns = capture_ns(capture->usage.ru_utime) + capture_ns(capture->usage.ru_stime);
    return capture_fail_empty(
        error,
        "there are no samples: the command used %s of CPU time in %s, and a sample is "
        "taken every %s of it. Give it more work, raise --frequency, or see what it "
        "waits for with --kind offcpu",
        units_duration(cpu_ns).text, wall.text,
        units_duration((double)NS_PER_SECOND / hertz_of(capture)).text);
}

static bool is_unknown(const Function *function)
{
    return function->symbol[0] == '[' && g_strcmp0(function->module, "[vdso]") != 0 &&
           kernel_category(function) == NULL;
}

/* A whole stack starts in the C library, the loader, or a runtime that does without both. perf may
 * put a stray frame above that. */
static bool starts_thread(const Function *function, uint32_t depth)
{
    static const char *const names[] = {"_start", "main", "start_thread", "runtime.goexit", NULL};
    const char *module = function->module ?: "";
    return g_strv_contains(names, function->normalized) || strstr(module, "/ld-") != NULL ||
           (depth <= 2 && strstr(module, "/libc.so") != NULL && is_unknown(function));
}

/* Weights of samples. */
typedef struct {
    double all, unknown, cut_short;
    double worst;
    const Function *worst_unknown;
} Flaws;

static Flaws find_flaws(const Profile *profile)
{
    Flaws flaws = {0};
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const CallTree *tree = ((const ProfileThread *)profile->threads->pdata[i])->tree;
        g_autofree bool *is_whole = g_new0(bool, tree->count);
        for (NodeId id = 1; id < tree->count; id++) {
            const CallNode *node = &tree->nodes[id];
            const Function *function = &profile->functions[node->function];
            flaws.all += node->self;
            is_whole[id] = is_whole[node->parent] || starts_thread(function, node->depth);
            flaws.cut_short += is_whole[id] ? 0 : node->self;
            flaws.unknown += is_unknown(function) ? node->self : 0;
            if (is_unknown(function) && node->self > flaws.worst) {
                flaws.worst = node->self;
                flaws.worst_unknown = function;
            }
        }
    }
    return flaws;
}

static void explain_unknown(Capture *capture, const Flaws *flaws)
{
    const char *module = flaws->worst_unknown->module;
    const bool is_file =
        module != NULL && module[0] == '/' && module[1] != '/' && !g_str_has_suffix(module, ".map");
    const double percent = 100 * flaws->unknown / flaws->all;
    if (is_file) {
        capture_note(capture,
                     "%.0f%% of the samples are in unknown functions, most of them in %s, which is "
                     "stripped of its symbols or was replaced. Build it with -g and do not strip "
                     "it, or install its debug symbols.",
                     percent, module);
    } else {
        capture_note(capture,
                     "%.0f%% of the samples are in unknown functions outside any file. A JIT "
                     "compiler must write /tmp/perf-PID.map (node --perf-basic-prof, python -X "
                     "perf); the kernel's names need root.",
                     percent);
    }
}

/* What mends the stacks of C is no help with a runtime, which has given its own advice. */
static void explain_flaws(Capture *capture, const Profile *profile, const Runtime *runtime)
{
    const Flaws flaws = find_flaws(profile);
    if (runtime == NULL && flaws.worst_unknown != NULL &&
        flaws.unknown > NOTABLE_SHARE * flaws.all) {
        explain_unknown(capture, &flaws);
    }
    if (runtime == NULL && flaws.cut_short - flaws.unknown > NOTABLE_SHARE * flaws.all) {
        capture_note(
            capture,
            "%.0f%% of the stacks stop short of their thread's start. For deep stacks, try "
            "--call-graph dwarf,65528, or build with -fno-omit-frame-pointer and use "
            "--call-graph fp.",
            100 * flaws.cut_short / flaws.all);
    }
    const double samples = flaws.all * hertz_of(capture) / NS_PER_SECOND;
    if (profile->unit == PROFILE_UNIT_NS && samples < FEW_SAMPLES) {
        capture_note(capture, "With only %.0f samples, the shares are rough. Raise --frequency.",
                     samples);
    }
}

bool cpu_misses_kernel(const Profile *samples)
{
    return g_strcmp0(samples->cost, "cpu-clock:u") == 0;
}

static void explain_event(Capture *capture, const Profile *profile)
{
    const char *asked = capture->request->event;
    if (asked != NULL && strstr(asked, "-clock") == NULL && profile->unit == PROFILE_UNIT_NS) {
        capture_note(capture, "This host cannot count %s, so perf sampled CPU time instead.",
                     asked);
    }
    const double system_ns = capture_ns(capture->usage.ru_stime);
    const double share = system_ns / (system_ns + capture_ns(capture->usage.ru_utime));
    if (cpu_misses_kernel(profile) && share > NOTABLE_SHARE && system_ns > NS_PER_SECOND / 10.0) {
        capture_note(capture,
                     "%.0f%% of the CPU time was in the kernel, and is left out. To see it, run "
                     "perfctl as root, or set kernel.perf_event_paranoid to 1.",
                     100 * share);
    }
}

static Profile *read_samples(Capture *capture, const ProfileOptions *options, GError **error)
{
    const char *path = capture_path(capture, DATA);
    if (perf_file_is_empty(path)) {
        explain_no_samples(capture, error);
        return NULL;
    }
    g_autoptr(Profile) profile = profile_load(path, options, error);
    if (profile == NULL) {
        return NULL;
    }
    if (!capture->request->kernel) {
        kernel_fold(profile);
        profile_finish(profile, NULL);
    }
    accounts_add_totals(capture, profile);
    const Runtime *runtime = NULL;
    if (!runtimes_merge(capture, &profile, &runtime, error)) {
        return NULL;
    }
    sources_strip(profile, options->strip_prefixes);
    explain_event(capture, profile);
    explain_flaws(capture, profile, runtime);
    return g_steal_pointer(&profile);
}

/* Long runs are sampled less often. */
static bool plan(const PlainRun *plain, CaptureRequest *request, GError **error)
{
    const uint64_t cpu_ns = plain->usage.user_ns + plain->usage.system_ns;
    const uint64_t hertz = request->wanted_samples * NS_PER_SECOND / MAX(cpu_ns, 1);
    const uint64_t allowed =
        files_read_setting("/proc/sys/kernel/perf_event_max_sample_rate", MOST_HERTZ);
    /* An odd rate is unlikely to keep step with a timer of the program's. */
    request->frequency =
        request->frequency ?: CLAMP(hertz, LEAST_HERTZ, MIN(MOST_HERTZ, allowed - 1)) | 1U;
    request->call_graph = "dwarf";
    request->max_bytes = 0; /* the rate bounds the data */
    if (plain->daemonized) {
        return error_set(error, ERROR_FAILED,
                         "the server daemonizes, and perf follows only one in the foreground");
    }
    return plain->has_symbols ||
           error_set(error, ERROR_FAILED, "build.binary is stripped of its symbols");
}

const CaptureKind cpu_kind = {
    .name = "cpu",
    .heeds = HEEDS_FREQUENCY | HEEDS_EVENT | HEEDS_STACK_OPTIONS,
    .views = (const CaptureView[]){{.title = "On the CPU"}, {0}},
    .record = record,
    .read = read_samples,
    .plan = plan,
};
