#include "profile/formats/perf/site_frames.h"

#include "profile/analysis/categories.h"
#include "profile/formats/frames.h"
#include "profile/formats/perf/symbols.h"

/* Unpacking the debug information of a system's library takes longer than all the rest, so it is
 * read only where one of its lines may matter. */
static const double LEAST_LIBRARY_SHARE = 0.02;

static bool is_library(const Module *module, const char *file)
{
    return function_is_library(
        &(Function){.symbol = "", .normalized = "", .module = module->path, .file = file});
}

static void add_frame(const SiteFrames *all, const Module *module, Span symbol,
                      const DebugFrame *frame)
{
    Profile *profile = all->profile;
    const FunctionId id = frames_intern(profile, symbol, span_of(module->path));
    if (!span_is_empty(symbol)) {
        frames_locate(profile, id, span_of(frame->declared.file ?: ""), frame->declared.line);
    }
    Function *function = &profile->functions[id];
    function->is_inlined |= frame->symbol != NULL;
    /* Go's main.cold is a function of the package main, and no clone. */
    if (g_str_has_suffix(function->file ?: "", ".go")) {
        function->normalized = function->name;
    }
    const SiteFrame added = {id,
                             profile_line(profile, id, frame->reached.file, frame->reached.line)};
    g_array_append_val(all->frames, added);
}

/* Go's own table comes first, since `go run` compiles without debug information. */
static size_t find_frames(const SiteFrames *all, Module *module, uint64_t address, bool wants_dwarf,
                          DebugFrame *frames)
{
    const size_t count =
        module->go_table != NULL ? go_table_frames(module->go_table, address, frames) : 0;
    if (count > 0) {
        return count;
    }
    DebugInfo *info = wants_dwarf ? modules_debug_info(all->modules, module) : NULL;
    frames[0] = (DebugFrame){0};
    return info != NULL ? debug_info_frames(info, address, frames) : 1;
}

/* Inlined library code, such as an iterator's, stays with the function and the line that use it.
 * Go's has frames of its own, as in Go's profiler. */
static void add_native(const SiteFrames *all, Module *module, uint64_t address, Span symbol)
{
    const bool is_system = is_library(module, NULL);
    const bool is_wanted = !is_system || (!all->options->skip_sources &&
                                          module->samples >= LEAST_LIBRARY_SHARE * *all->samples);
    DebugFrame frames[DEBUG_MAX_INLINED + 1];
    const size_t count = find_frames(all, module, address, is_wanted, frames);
    DebugFrame *host = &frames[count - 1];
    if (is_system || all->options->skip_inlined) {
        host->reached = frames[0].reached;
    }
    /* Its functions go by their library, whether or not its lines were read. */
    host->declared = is_system ? (SourcePlace){0} : host->declared;
    for (const DebugFrame *frame = frames; frame < host && !all->options->skip_inlined; frame++) {
        if (!is_library(module, frame->declared.file) || (module->go_table != NULL && !is_system)) {
            add_frame(all, module, span_of(frame->symbol), frame);
        }
    }
    add_frame(all, module, symbol, host);
}

static void add_frames(const SiteFrames *all, const Site *site)
{
    Module *module = site->module;
    const uint64_t address = modules_open(all->modules, site);
    const BinarySymbol *found = symbols_find(module->symbols, address);
    g_autofree char *name =
        found != NULL ? g_strconcat(found->name, found->is_stub ? "@plt" : "", NULL) : NULL;
    Span symbol = span_of(name ?: "");
    for (Span inner; !span_is_empty(inner = frames_take_inlined(&symbol, span_of(module->path)));) {
        add_frame(all, module, inner, &(DebugFrame){.symbol = name});
    }
    add_native(all, module, address, symbol);
}

const SiteFrame *site_frames(const SiteFrames *all, Site *site)
{
    if (site->frame_count == 0) {
        site->first_frame = all->frames->len;
        add_frames(all, site);
        site->frame_count = all->frames->len - site->first_frame;
    }
    return &g_array_index(all->frames, SiteFrame, site->first_frame);
}

SiteFrames site_frames_start(Arena *arena, Profile *profile, const ProfileOptions *options,
                             const double *samples)
{
    const PerfData *nothing =
        arena_value(arena, PerfData, {.build_ids = arena_table(arena, g_str_hash, g_str_equal)});
    return (SiteFrames){profile, options, modules_new(arena, nothing), samples,
                        arena_vector(arena, sizeof(SiteFrame))};
}

void site_frames_warn(const SiteFrames *all)
{
    const GPtrArray *missing = modules_missing(all->modules);
    if (missing->len > 0) {
        profile_warn(all->profile, "%s is gone or was rebuilt, so its functions have no names",
                     (const char *)missing->pdata[0]);
    }
}
