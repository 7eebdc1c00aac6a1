#include "cli/comparing/compare_output.h"

#include "base/files.h"
#include "base/log.h"
#include "base/text/terminal.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

static void write_json(const Comparison *comparison, GString *out)
{
    g_autoptr(json_t) document = comparison_to_json(comparison);
    json_append(out, document);
}

static void (*const WRITERS[COMPARE_FORMAT_COUNT])(const Comparison *, GString *) = {
    [COMPARE_JSON] = write_json,
    [COMPARE_MARKDOWN] = comparison_write_markdown,
    [COMPARE_CSV] = comparison_write_csv,
};

static bool check_path(const char *path, GError **error)
{
    if (g_str_equal(path, "-") || g_file_test(path, G_FILE_TEST_IS_DIR)) {
        return error_set(error, ERROR_INPUT, "cannot export to '%s'; name a file", path);
    }
    g_autofree char *folder = g_path_get_dirname(path);
    return access(access(path, F_OK) == 0 ? path : folder, W_OK) == 0 ||
           error_set(error, ERROR_INPUT, "cannot write %s: %s", path, g_strerror(errno));
}

bool compare_output_check(const CompareOutput *output, GError **error)
{
    int printed = 0;
    for (CompareFormat format = 0; format < COMPARE_FORMAT_COUNT; format++) {
        printed += output->printed[format];
        if (output->paths[format] != NULL && !check_path(output->paths[format], error)) {
            return false;
        }
    }
    return printed <= 1 || error_set(error, ERROR_INPUT,
                                     "only one of --json, --markdown and --csv can be printed; "
                                     "--export-json and the like write the others to files");
}

static void print_comparison(const CompareOutput *output, const Comparison *comparison)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (CompareFormat format = 0; format < COMPARE_FORMAT_COUNT; format++) {
        if (output->printed[format]) {
            WRITERS[format](comparison, text);
        }
    }
    if (text->len == 0) {
        comparison_write_text(comparison, terminal_width(stdout), text);
        terminal_print(text->str);
    } else {
        fputs(text->str, stdout);
    }
    fflush(stdout);
}

static void enforce_limit(const Comparison *comparison, Invocation *invocation)
{
    for (size_t side = 1; side < comparison->side_count; side++) {
        g_autofree char *sentence = NULL;
        const LimitCheck check = comparison_check_limit(comparison, side, &sentence);
        if (check == LIMIT_PASSED) {
            log_error("`%s` is slower than --fail-if-slower allows", comparison->sides[side].name);
            invocation->status = EXIT_GOAL_MISSED;
        } else if (check == LIMIT_UNCLEAR) {
            log_warning("`%s` passes --fail-if-slower only for lack of evidence; raise --max-pairs "
                        "or the limit",
                        comparison->sides[side].name);
        }
    }
}

bool compare_output_write(const CompareOutput *output, const Comparison *comparison,
                          Invocation *invocation, GError **error)
{
    /* Files go first, so that a closed pipe cannot lose them; the report is printed regardless. */
    bool saved = true;
    for (CompareFormat format = 0; saved && format < COMPARE_FORMAT_COUNT; format++) {
        if (output->paths[format] != NULL) {
            g_autoptr(GString) text = g_string_new(NULL);
            WRITERS[format](comparison, text);
            saved = files_write_output(output->paths[format], text, error);
        }
    }
    print_comparison(output, comparison);
    if (!isnan(comparison->slowdown_limit)) {
        enforce_limit(comparison, invocation);
    }
    return saved;
}
