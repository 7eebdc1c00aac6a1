#include "base/files.h"

#include "base/log.h"
#include "base/text/terminal.h"
#include "cli/comparing/pairs_csv.h"
#include "cli/options/decision_flags.h"
#include "report/comparison/comparison.h"

enum {
    MOST_BYTES = 32 * 1000 * 1000
};

static GArray *read_pairs(const char *path, GError **error)
{
    const bool is_stdin = g_str_equal(path, "-");
    g_autofree char *text = files_read_text(is_stdin ? "/dev/stdin" : path, MOST_BYTES, error);
    GArray *pairs = text != NULL ? pairs_csv_parse(text, error) : NULL;
    if (text != NULL && pairs == NULL) {
        g_prefix_error(error, "%s: ", is_stdin ? "standard input" : path);
    }
    return pairs;
}

static bool verdict_run(Invocation *invocation, GError **error)
{
    DecisionFlags flags = {0};
    const GOptionEntry options[] = {DECISION_FLAGS(&flags), OPTION_JSON(&invocation->json), {0}};
    Decision decision = DECISION_DEFAULT;
    if (!command_parse(invocation, options, 1, 1, error) ||
        !decision_flags_read(&flags, &decision, error)) {
        return false;
    }
    g_autoptr(GArray) pairs = read_pairs(invocation->arguments[0], error);
    if (pairs == NULL) {
        return false;
    }
    const Verdict verdict = verdict_conclude(&decision, (const Pair *)pairs->data, pairs->len);
    if (invocation->json) {
        json_print_new(verdict_to_json(&decision, &verdict));
    } else {
        g_autofree char *sentence = verdict_describe(&decision, &verdict);
        terminal_printf("%s\n", sentence);
    }
    if (verdict.pairs < pairs->len && decision.rule == RULE_PAIRED) {
        fflush(stdout);
        log_info("A live comparison stops at pair %u of these %u; %s %u %s.", verdict.pairs,
                 pairs->len, verdict.kind == VERDICT_INCONCLUSIVE ? "--max-pairs" : "--min-pairs",
                 pairs->len,
                 verdict.kind == VERDICT_INCONCLUSIVE ? "lets it go on" : "uses them all");
    }
    return true;
}

const Command verdict_command = {
    .name = "verdict",
    .operands = "PAIRS.csv",
    .summary = "Judge pairs of throughputs from a CSV with the header baseline,candidate",
    .examples = "  perfctl verdict pairs.csv\n"
                "  perfctl verdict pairs.csv --min-gain 3% --max-pairs 200 --json\n"
                "  perfctl compare ./old ./new --csv | perfctl verdict -\n",
    .run = verdict_run,
};
