#include "base/files.h"

#include "base/command/choice.h"
#include "base/json.h"
#include "cli/options/flame_flags.h"
#include "cli/options/stored_profiles.h"

#define DEFAULT_PATH "flamegraph.svg"

static bool check_output(const Invocation *invocation, const char *output, const char *base_path,
                         GError **error)
{
    if (files_are_same(output, invocation->arguments[0]) || files_are_same(output, base_path)) {
        return error_set(error, ERROR_INPUT,
                         "%s is an input, and would be overwritten; name another file", output);
    }
    return !invocation->json || g_strcmp0(output, "-") != 0 ||
           error_set(error, ERROR_INPUT, "--json takes stdout, so name a file instead of -");
}

/* Collapsed stacks do not say what they count. */
static bool apply_unit(const char *name, const ProfileInput *input, GError **error)
{
    const char *names[PROFILE_UNIT_COUNT + 1] = {NULL};
    for (ProfileUnit known = 0; known < PROFILE_UNIT_COUNT; known++) {
        names[known] = profile_unit_name(known);
    }
    unsigned unit = 0;
    if (!choice_read("--unit", name, names, &unit, error)) {
        return false;
    }
    Profile *const profiles[] = {input->profile, input->base, NULL};
    for (Profile *const *profile = profiles; *profile != NULL; profile++) {
        if ((*profile)->unit != PROFILE_UNIT_SAMPLES && (*profile)->unit != unit) {
            return error_set(error, ERROR_INPUT, "the profile is in %s; leave out --unit",
                             profile_unit_name((*profile)->unit));
        }
        (*profile)->unit = unit;
    }
    return true;
}

static bool flame_run(Invocation *invocation, GError **error)
{
    FlameFlags flags = {0};
    ProfileInput input = {.arena = invocation->arena};
    StoredFlags stored = {0};
    const char *unit = NULL;
    const GOptionEntry options[] = {
        FLAME_FLAGS(&flags),
        PROFILE_INPUT_OPTIONS(&input),
        STORED_FLAGS(&stored),
        OPTION_TEXT("unit", &unit, "What collapsed stacks count, such as ns or bytes (samples)",
                    "UNIT"),
        OPTION_JSON(&invocation->json),
        {0},
    };
    if (!command_parse(invocation, options, 0, 1, error) || !flame_flags_check(&flags, error)) {
        return false;
    }
    if (!flame_flags_name_a_file(&flags)) {
        flags.svg_path = DEFAULT_PATH;
    }
    input.skips_sources = flags.svg_path == NULL && flags.pprof_path == NULL;
    double total = 0;
    if (!check_output(invocation, flags.svg_path, input.base_path, error) ||
        !check_output(invocation, flags.stacks_path, input.base_path, error) ||
        !check_output(invocation, flags.pprof_path, input.base_path, error) ||
        !stored_profiles_load(&stored, &input, invocation->arguments[0], error) ||
        (unit != NULL && !apply_unit(unit, &input, error)) ||
        !flame_draw(&flags, &input, &total, error)) {
        return false;
    }
    if (invocation->json) {
        json_print_new(json_pack(
            "{s:o, s:o, s:o, s:s, s:o, s:o}", "flamegraph", json_text(flags.svg_path),
            "flamegraph_stacks", json_text(flags.stacks_path), "pprof", json_text(flags.pprof_path),
            "unit", profile_unit_name(input.profile->unit), "total", json_figure(total), "warnings",
            json_texts(input.profile->warnings)));
    }
    return true;
}

const Command flame_command = {
    .name = "flame",
    .operands = "[INPUT]",
    .summary = "Draw a flame graph of a profile, or convert it",
    .examples = "  perfctl flame uftrace.data                  # writes " DEFAULT_PATH "\n"
                "  perfctl flame uftrace.data --role worker --flamegraph-stacks workers.folded\n"
                "  perfctl flame --label service=api --since 1h  # continuous profiles\n"
                "  perf script | perfctl flame - --flamegraph cpu.svg\n"
                "  perfctl flame callgrind.out.412 --pprof app.pb.gz\n"
                "  perfctl flame after.folded --diff before.folded --flamegraph change.svg\n",
    .run = flame_run,
};
