#include "base/files.h"
#include "cli/options/analyze_flags.h"
#include "cli/options/stored_profiles.h"
#include "profile/formats/load.h"

static bool check_output(const char *output, const char *input, GError **error)
{
    return !files_are_same(output, input) ||
           error_set(error, ERROR_INPUT, "--output would overwrite the input %s", output);
}

static bool analyze_run(Invocation *invocation, GError **error)
{
    ProfileInput input = {.arena = invocation->arena};
    StoredFlags stored = {0};
    AnalyzeFlags flags = {0};
    const char *samples_path = NULL;
    const GOptionEntry options[] = {
        PROFILE_INPUT_OPTIONS(&input),
        STORED_FLAGS(&stored),
        ANALYZE_FLAGS(&flags),
        OPTION_TEXT("samples", &samples_path,
                    "Set a sampled profile of the uninstrumented build beside the trace", "F"),
        OPTION_JSON(&flags.json),
        {0},
    };
    if (!command_parse(invocation, options, 0, 1, error) || !analyze_flags_check(&flags, error)) {
        return false;
    }
    const char *path = invocation->arguments[0];
    if (!check_output(flags.output, path, error) ||
        !check_output(flags.output, input.base_path, error) ||
        !check_output(flags.output, samples_path, error) ||
        !stored_profiles_load(&stored, &input, path, error)) {
        return false;
    }
    const ProfileOptions plain = {.strip_prefixes = input.options.strip_prefixes};
    g_autoptr(Profile) samples =
        samples_path != NULL ? profile_load(samples_path, &plain, error) : NULL;
    flags.samples = samples;
    return (samples_path == NULL || samples != NULL || error_prefix(error, "--samples: ")) &&
           analyze_flags_report(&flags, &input, error);
}

const Command analyze_command = {
    .name = "analyze",
    .operands = "[INPUT]",
    .summary = "Show where the time goes in a uftrace recording or another profile",
    .examples = "  perfctl analyze uftrace.data\n"
                "  perfctl analyze uftrace.data --role worker --graph\n"
                "  perfctl analyze uftrace.data --function Host::call\n"
                "  perfctl analyze heaptrack.app.412.zst --cost peak --output memory.md\n"
                "  perfctl analyze after.data --diff before.data\n"
                "  perfctl analyze --label service=api --since 1h --diff-since 2h\n"
                "  perf script | perfctl analyze uftrace.data --samples -\n",
    .run = analyze_run,
};
