#include "project/config/table.h"

#include "base/text/text.h"
#include "project/config/sections.h"

const ConfigKey config_table[] = {
    {"", "name", SHAPE_TEXT,
     "The project's name in reports and in the history. Default: the folder's name.", NULL},
    {"", "build", SHAPE_SECTION, "How to build the program. A script needs none.",
     "  build:\n    command: make\n    binary: build/program"},
    {"build", "command", SHAPE_TEXT, "What you already type to build.", NULL},
    {"build", "binary", SHAPE_TEXT,
     "The program that it makes. Required with `command`, unless `outputs` lists all that it "
     "makes.",
     NULL},
    {"build", "outputs", SHAPE_LIST, "What else a run needs from the build, such as `build/*.so`.",
     NULL},
    {"build", "trace_command", SHAPE_TEXT,
     "Builds for tracing, where injected compiler flags do not suit.", NULL},
    {"build", "timeout", SHAPE_TEXT, "For one build. Default: `1h`.", NULL},
    {"", "benchmark", SHAPE_SECTION, "How to measure it.",
     "  benchmark:\n    run: '{binary} --iterations 10'"},
    {"benchmark", "run", SHAPE_TEXT,
     "One run. `{binary}` is the program under test, and `{seed}` a fresh number for each pair "
     "of runs to make its input from. Required.",
     NULL},
    {"benchmark", "trace_run", SHAPE_TEXT, "A shorter run for tracing. Default: `run`.", NULL},
    {"benchmark", "train_run", SHAPE_TEXT, "The workload that PGO trains on. Default: `run`.",
     NULL},
    {"benchmark", "metric", SHAPE_TEXT,
     "A pattern whose one group is the figure; `wall`; a load generator: `pgbench`, `wrk`, "
     "`redis-benchmark` or `sysbench`; or a harness: `go`, `google-benchmark`, `criterion`, "
     "`libtest`, `jmh`, `pytest-benchmark` or `hyperfine`. Default: `Average TPS: ([0-9.,]+)`.",
     NULL},
    {"benchmark", "goal", SHAPE_TEXT,
     "What to improve: the name of a harness's result, a glob of such names, `p99`, `memory` or "
     "`cpu`. Default: the metric, or the geometric mean of all results.",
     NULL},
    {"benchmark", "better", SHAPE_TEXT,
     "`higher` or `lower`, for a pattern whose figure has no unit to tell.", NULL},
    {"benchmark", "transactions", SHAPE_TEXT,
     "How many one run does. Default: 1 with `wall`, else unknown.", NULL},
    {"benchmark", "trace_transactions", SHAPE_TEXT,
     "How many one traced run does. Default: `transactions`.", NULL},
    {"benchmark", "timeout", SHAPE_TEXT, "For one run. Default: in scale with the baseline's time.",
     NULL},
    {"benchmark", "env", SHAPE_VARIABLES, "Environment variables for each run.", NULL},
    {"benchmark", "prepare", SHAPE_TEXT, "Runs before each run, untimed.", NULL},
    {"benchmark", "fixtures", SHAPE_TEXTS_BY_NAME,
     "`PATH: SOURCE` for each file or folder from outside git. It is put at PATH afresh for each "
     "run.",
     NULL},
    {"benchmark", "fixed_duration", SHAPE_FLAG,
     "Whether a run lasts a set time, which exempts gains from the clock gate. Default: worked "
     "out.",
     NULL},
    {"benchmark", "service", SHAPE_SECTION,
     "A server that is started for each run. `run` is then its load.",
     "  service:\n    command: '{binary} --port {port}'"},
    {"benchmark.service", "command", SHAPE_TEXT, "Starts it, on the free port `{port}`.", NULL},
    {"benchmark.service", "ready", SHAPE_TEXT,
     "A pattern in its output that says it is ready. Default: when the port opens.", NULL},
    {"benchmark.service", "stop", SHAPE_TEXT,
     "A signal or a command that ends it. Default: `SIGTERM`.", NULL},
    {"benchmark.service", "timeout", SHAPE_TEXT,
     "To get ready, and again to stop. Default: `benchmark.timeout`, else `1m`.", NULL},
    {"", "workloads", SHAPE_WORKLOADS,
     "`NAME: {run: ...}` for each other way to run the program, which must not get worse. Each "
     "takes the keys of `benchmark`, and inherits those left out.",
     NULL},
    {"", "guards", SHAPE_SWITCH,
     "How much worse than the baseline each thing may get, or `off`. A patch over a default limit "
     "is held, and one over your own is rejected.",
     "  guards:\n    memory: 50%"},
    {"guards", "memory", SHAPE_TEXT, "The peak memory of all processes. Default: `50%`.", NULL},
    {"guards", "cpu", SHAPE_TEXT, "CPU time for the same work. Default: `25%`.", NULL},
    {"guards", "p99", SHAPE_TEXT, "The p99 latency, where a run prints one. Default: `25%`.", NULL},
    {"guards", "workloads", SHAPE_TEXT, "Each workload, and each result of a suite. Default: `3%`.",
     NULL},
    {"guards", "setup", SHAPE_TEXT,
     "How much of a run's saving `prepare` and the server's start may take back. Default: `50%`.",
     NULL},
    {"guards", "slow_inputs", SHAPE_TEXT,
     "How much longer a run may take on any one seed. Default: `100%`.", NULL},
    {"", "behavior", SHAPE_BEHAVIOR,
     "What must not change: at least one check, or the word `unchecked`.",
     "  behavior:\n    verify: make test\nor be `behavior: unchecked`"},
    {"behavior", "digest", SHAPE_TEXT,
     "A pattern. Every match in a run's output must equal the baseline's.", NULL},
    {"behavior", "files", SHAPE_LIST,
     "Files that each run writes, which must equal the baseline's.", NULL},
    {"behavior", "verify", SHAPE_TEXT, "A command that must pass.", NULL},
    {"behavior", "sanitizers", SHAPE_LIST,
     "Those that check a patch once its gain is shown: `true` (the default), `false`, or a list of "
     "`address`, `undefined` and `thread`.",
     NULL},
    {"", "sandbox", SHAPE_SWITCH,
     "What commands may do outside their folder, or `off` to let them do anything.",
     "  sandbox:\n    writable: [~/.ccache]\nor be `sandbox: off`"},
    {"sandbox", "writable", SHAPE_LIST,
     "Files and folders where writes are real. All others are thrown away.", NULL},
    {"sandbox", "network", SHAPE_FLAG,
     "Whether commands get the host's network. Default: builds do, and others if the baseline uses "
     "it.",
     NULL},
    {"", "protect", SHAPE_LIST, "Paths that no patch may touch.", NULL},
    {"", "unprotect", SHAPE_LIST, "Exceptions, also to what is protected by default.", NULL},
    {"", "categories", SHAPE_LISTS_BY_NAME,
     "`NAME: [PATTERN, ...]` groups functions by name. The first match wins.", NULL},
    {"", "trace", SHAPE_SECTION, "How to profile it.", "  trace:\n    min_time: 10us"},
    {"trace", "min_time", SHAPE_TEXT, "Shorter calls are not recorded. Default: `10us`.", NULL},
    {"trace", "max_size", SHAPE_TEXT,
     "Past this, a trace is recorded again with a higher `min_time`. Default: `1GB`.", NULL},
    {"trace", "also", SHAPE_LIST,
     "Further profiles to record: `offcpu`, `memory`. Default: `memory`, if that is the goal.",
     NULL},
    {"", "decision", SHAPE_SECTION, "What counts as faster.", "  decision:\n    min_gain: 1%"},
    {"decision", "rule", SHAPE_TEXT,
     "`paired`, the default, or `median3`, which often accepts noise.", NULL},
    {"decision", "min_gain", SHAPE_TEXT, "A smaller gain is not worth a change. Default: `1%`.",
     NULL},
    {"decision", "false_accept", SHAPE_TEXT,
     "How often an unchanged program may be called faster, in all of a session's trials together. "
     "Default: `1%`.",
     NULL},
    {"decision", "min_pairs", SHAPE_TEXT, "No verdict before this many pairs of runs.", NULL},
    {"decision", "max_pairs", SHAPE_TEXT,
     "After this many, the verdict is inconclusive. Default: 60.", NULL},
    {"decision", "final_time", SHAPE_TEXT,
     "The longest that a session narrows its final figure. Default: `2m`, or more after long "
     "trials.",
     NULL},
    {"decision", "pairing", SHAPE_TEXT,
     "How a pair is run: `auto` (the default), `interleaved` or `sequential`.", NULL},
    {"", "hypotheses", SHAPE_SECTION, "Where the changes to test come from.",
     "  hypotheses:\n    patches: perf/patches"},
    {"hypotheses", "patches", SHAPE_TEXT, "A folder of `*.patch` and `*.diff` files.", NULL},
    {"hypotheses", "tunings", SHAPE_TUNINGS,
     "The built-in tunings: `true` (the default), `false`, a list, or lists under `only`, `skip` "
     "and `allow`.",
     NULL},
    {"hypotheses", "proposer", SHAPE_TEXT,
     "A command that writes a patch for the lead that the file `{brief}` describes.", NULL},
    {"hypotheses", "proposer_timeout", SHAPE_TEXT, "For one run of the proposer. Default: `20m`.",
     NULL},
    {"hypotheses", "proposer_retries", SHAPE_TEXT,
     "How often it may repair a patch that did not build, behave or pass the sanitizers. Default: "
     "2.",
     NULL},
    {"hypotheses", "max_proposals", SHAPE_TEXT,
     "How often it may run in a session. Default: 10 times `candidates`.", NULL},
    {"hypotheses", "max_cost", SHAPE_TEXT,
     "It is not run again once it has cost this many dollars.", NULL},
    {"hypotheses", "candidates", SHAPE_TEXT,
     "How many different patches it is asked to write for one lead, which then race. Default: 1.",
     NULL},
    {"hypotheses", "parallel", SHAPE_TEXT,
     "How many runs of it may be at work at once. Default: 1.", NULL},
    {"hypotheses", "notes", SHAPE_TEXT, "A file that goes into every brief.", NULL},
    {"", "knobs", SHAPE_KNOBS,
     "`NAME: {file: PATH, pattern: PATTERN, values: [...]}` or `NAME: {env: VARIABLE, values: "
     "[...]}` for each constant or variable whose values are searched. The pattern's one group is "
     "the value.",
     NULL},
    {"", "hosts", SHAPE_LABELS_BY_ROLE,
     "`ROLE: {NAME: VALUE}`: labels that a fleet's agents need to take `build`, `trace` or "
     "`measure` tasks.",
     NULL},
    {0},
};

char *config_key_path(const ConfigKey *key)
{
    return g_strconcat(key->section, *key->section != '\0' ? "." : "", key->name, NULL);
}

/* Ended by NULL. */
static const char *const *keys_of(Arena *arena, const char *section)
{
    GPtrArray *names = arena_list(arena);
    for (const ConfigKey *key = config_table; key->name != NULL; key++) {
        if (g_str_equal(key->section, section)) {
            g_ptr_array_add(names, (char *)key->name);
        }
    }
    return (const char *const *)names->pdata;
}

/* The names of the sections that have this key, joined by "or". */
static char *homes_of(const char *name)
{
    g_autoptr(GString) homes = g_string_new(NULL);
    for (const ConfigKey *key = config_table; key->name != NULL; key++) {
        if (*key->section != '\0' && g_str_equal(key->name, name)) {
            g_string_append_printf(homes, "%s`%s:`", homes->len > 0 ? " or " : "", key->section);
        }
    }
    return homes->len > 0 ? g_strdup(homes->str) : NULL;
}

static void refuse_key(const char *const *keys, Setting setting)
{
    g_autofree char *lower = g_ascii_strdown(setting.key, -1);
    const char *nearest = text_nearest(lower, keys);
    g_autofree char *homes = homes_of(lower);
    g_autofree char *known = g_strjoinv(", ", (char **)keys);
    if (g_ascii_isdigit(*setting.key) && !setting_is_set(setting)) {
        setting_fail(setting,
                     "is not a key; inside { }, a comma ends a value, so leave it out of numbers");
    } else if (g_strv_contains(keys_of(setting_arena(setting), ""), setting.key)) {
        setting_fail(setting, "is not a key here; `%s` belongs at the top, not indented",
                     setting.key);
    } else if (homes != NULL && !g_strv_contains(keys, lower)) {
        setting_fail(setting, "is not a key here; `%s` belongs indented under %s", lower, homes);
    } else if (nearest != NULL) {
        setting_fail(setting, "is not a key; did you mean `%s`?", nearest);
    } else {
        setting_fail(setting, "is not a key; here there are: %s", known);
    }
}

void config_keys_check_among(Setting section, const char *const *keys, const char *example)
{
    const unsigned count = setting_count_keys(section, example);
    for (unsigned i = 0; i < count; i++) {
        const Setting child = setting_at(section, i);
        const bool is_free =
            *section.name == '\0' && (g_str_has_prefix(child.key, "x-") || *child.key == '.');
        if (!is_free && !g_strv_contains(keys, child.key)) {
            refuse_key(keys, child);
        }
    }
}

/* `like` names the section of the table whose keys it takes. */
static void check_keys_like(Setting section, const char *like, const char *example)
{
    config_keys_check_among(section, keys_of(setting_arena(section), like), example);
}

static void check_keys(Setting section, const char *example)
{
    check_keys_like(section, section.name, example);
}

static void check_workloads(Setting section)
{
    const unsigned count = setting_count_keys(section, WORKLOADS_EXAMPLE);
    for (unsigned i = 0; i < count; i++) {
        const Setting workload = setting_at(section, i);
        check_keys_like(workload, "benchmark", WORKLOADS_EXAMPLE);
        check_keys_like(setting_child(workload, "service"), "benchmark.service",
                        "  service:\n    command: '{binary} --port {port}'");
    }
}

void config_keys_check(Setting top)
{
    check_keys(top, "  build:\n    command: make");
    check_workloads(setting_child(top, "workloads"));
    for (const ConfigKey *key = config_table; key->name != NULL; key++) {
        if (key->example == NULL) {
            continue;
        }
        const Setting parent = *key->section != '\0' ? setting_child(top, key->section) : top;
        const Setting section = setting_child(parent, key->name);
        const bool is_word = key->shape == SHAPE_SWITCH ? setting_is_flag(section)
                                                        : key->shape == SHAPE_BEHAVIOR &&
                                                              config_keys_is_unchecked(section);
        if (!is_word) {
            check_keys(section, key->example);
        }
    }
}

bool config_keys_is_unchecked(Setting behavior)
{
    return setting_is_set(behavior) && behavior.value->kind == NODE_TEXT &&
           g_ascii_strcasecmp(behavior.value->text, "unchecked") == 0;
}
