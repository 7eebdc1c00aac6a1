#include "cli/setup/init.h"

#include "base/text/text.h"
#include "run/benchmark/preset.h"
#include "run/benchmark/seed.h"

/* What YAML reads as the same text without quotes, in a list too. */
#define PLAIN "^(?!(?i:null)\\z)[\\w./][\\w./+=&$()\"| -]*(?<! )\\z"

static bool is_unprintable(gunichar character)
{
    return !g_unichar_isprint(character) || character == 0x2028 || character == 0x2029;
}

static void append_escaped(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (; *text != '\0'; text = g_utf8_next_char(text)) {
        const gunichar character = g_utf8_get_char(text);
        if (character == '\n') {
            g_string_append(out, "\\n");
        } else if (is_unprintable(character)) {
            g_string_append_printf(out, "\\U%08x", character);
        } else {
            g_string_append(out, character == '"' || character == '\\' ? "\\" : "");
            g_string_append_unichar(out, character);
        }
    }
    g_string_append_c(out, '"');
}

static void append_value(GString *out, const char *text)
{
    for (const char *next = text; *next != '\0'; next = g_utf8_next_char(next)) {
        if (is_unprintable(g_utf8_get_char(next))) {
            append_escaped(out, text);
            return;
        }
    }
    if (g_regex_match_simple(PLAIN, text, G_REGEX_RAW, 0)) {
        g_string_append(out, text);
        return;
    }
    g_autoptr(GString) doubled = g_string_new(text);
    g_string_replace(doubled, "'", "''", 0);
    g_string_append_printf(out, "'%s'", doubled->str);
}

/* `key` has its indentation. */
static void write_key(GString *out, const char *key, const char *value, const char *comment)
{
    if (value != NULL) {
        g_string_append_printf(out, "%s: ", key);
        append_value(out, value);
        g_string_append_printf(out, "%s%s\n", comment != NULL ? "  # " : "", comment ?: "");
    }
}

static bool has_items(const GPtrArray *list)
{
    return list != NULL && list->len > 0;
}

static void write_list(GString *out, const char *key, const GPtrArray *list, const char *comment)
{
    if (!has_items(list)) {
        return;
    }
    g_string_append_printf(out, "%s: [", key);
    for (guint i = 0; i < list->len; i++) {
        g_string_append(out, i > 0 ? ", " : "");
        append_value(out, list->pdata[i]);
    }
    g_string_append_printf(out, "]  # %s\n", comment);
}

bool draft_checks_behavior(const Draft *draft)
{
    return draft->digest != NULL || has_items(draft->files) || draft->verify != NULL;
}

bool draft_has_seed(const Draft *draft)
{
    return seed_is_mentioned(draft->run) || seed_is_mentioned(draft->service);
}

const char *draft_quote(Arena *arena, const char *word)
{
    return text_matches("^[\\w./+=:-]+\\z", word) ? arena_text(arena, word)
                                                  : arena_keep(arena, g_shell_quote(word), g_free);
}

static void write_benchmark(GString *out, const Draft *draft)
{
    const Preset *preset = preset_find(draft->metric);
    const bool is_suite = preset != NULL && preset->is_suite;
    g_string_append(out, "\nbenchmark:\n");
    if (!draft_has_seed(draft) && draft->workload == NULL && !is_suite) {
        g_string_append(out, "  # If the input can follow a number, pass {seed}: then no patch can "
                             "know the answer.\n");
    }
    write_key(out, "  run", draft->run,
              draft->service != NULL ? "the load" : "one run; a second or two is best");
    write_key(out, "  metric", draft->metric,
              g_strcmp0(draft->metric, METRIC_WALL) == 0
                  ? "the whole run is timed; or a pattern, as in 'TPS: ([0-9.]+)'"
              : is_suite ? "every result that this harness prints"
                         : "the figure that a run prints");
    write_key(out, "  # goal", draft->first_result, "to improve one result, not the mean of all");
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    if (draft->variable != NULL) {
        g_ptr_array_add(variables, (char *)draft->variable);
    }
    write_list(out, "  env", variables, "so that no installed copy is measured");
    if (draft->service != NULL) {
        g_string_append(out, "  service:  # started for each run, on a free {port}\n");
        write_key(out, "    command", draft->service, NULL);
        write_key(out, "    ready", draft->ready, "what it prints once it takes requests");
    }
}

static void write_behavior(GString *out, const Draft *draft)
{
    if (!draft_checks_behavior(draft)) {
        g_string_append(out,
                        "\n# Any faster change is accepted, even a wrong one. To prevent that, "
                        "give\n# `digest`, `files` or `verify` here.\nbehavior: unchecked\n");
        return;
    }
    g_string_append(out, "\nbehavior:  # what a change must leave as it is\n");
    write_key(out, "  digest", draft->digest, "this output");
    write_list(out, "  files", draft->files, "these files, which a run writes");
    write_key(out, "  verify", draft->verify, "this must pass");
    write_key(out, "  # verify", draft->suggested_verify, "add this, if it passes soon enough");
}

char *draft_write(const Draft *draft)
{
    GString *out = g_string_new("# Commands run in this folder, in a clean copy of the commit.");
    g_string_append(out, draft->binary != NULL ? " {binary} is the program." : "");
    g_string_append(out, "\n# After a change here, try `perfctl check-config --run`.\n");
    g_string_append(out, draft->build != NULL || draft->binary != NULL ? "build:\n" : "");
    write_key(out, "  command", draft->build, NULL);
    write_key(out, "  binary", draft->binary, NULL);
    write_list(out, "  outputs", draft->outputs, "what else a run needs of the build");
    write_benchmark(out, draft);
    if (draft->workload != NULL) {
        g_string_append(
            out,
            "\nworkloads:  # these must give the same results, and get no slower\n  second:\n");
        write_key(out, "    run", draft->workload, NULL);
    }
    write_behavior(out, draft);
    write_list(out, "\nprotect", draft->protect, "no patch may change these");
    g_string_append(out, "\n# Built-in tunings are tried in any case. For changes to the source:\n"
                         "# hypotheses:\n"
                         "#   patches: perf/patches\n"
                         "#   proposer: my-coding-agent --prompt-file {brief}\n");
    return g_string_free(out, false);
}
