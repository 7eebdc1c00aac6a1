/* The environment variables that no knob may set, since the benchmark or its check uses them. */
#include "project/patch/protect.h"

#include "base/text/text.h"
#include "tuning/set.h"
#include "wire/message.h"
#include "wire/workloads.h"

#include <string.h>

/* Clears the pattern that `data` points to, if the text matches it. */
static GString *note_mention(const MessageText *text, void *data)
{
    const char **pattern = data;
    const bool is_text = text->field->type == PROTOBUF_C_TYPE_STRING;
    if (*pattern != NULL && is_text && text_matches(*pattern, text->content.start)) {
        *pattern = NULL;
    }
    return NULL;
}

static bool config_mentions(const Pb__Config *config, const char *name)
{
    g_autofree char *literal = g_regex_escape_string(name, -1);
    g_autofree char *word = g_strdup_printf("\\b%s\\b", literal);
    const char *unmatched = word;
    message_free(message_rewrite(&config->behavior->base, note_mention, &unmatched));
    FOR_EACH_WORKLOAD (workload, config) {
        message_free(message_rewrite(&workload->base, note_mention, &unmatched));
    }
    return unmatched == NULL;
}

bool protect_check_variable(const Mirror *mirror, const Pb__Config *config, const char *commit,
                            const char *name, GError **error)
{
    if (config->search != NULL && message_holds_text(&config->search->base, name)) {
        return true;
    }
    if (config_mentions(config, name)) {
        return error_set(error, ERROR_INPUT, "The benchmark or its check uses %s.", name);
    }
    g_auto(ProcessResult) found = {0};
    if (!git_try(mirror->git, ARGV("grep", "-lzwF", "-e", name, commit), NULL, &found, error)) {
        return false;
    }
    size_t size = 0;
    const char *names = g_bytes_get_data(found.out, &size);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_null_terminated(1, NULL, true);
    for (size_t at = 0; at < size; at += strlen(names + at) + 1) {
        if (!g_str_has_suffix(names + at, TUNING_FILE)) {
            g_ptr_array_add(paths, (char *)names + at + strlen(commit) + 1);
        }
    }
    if (found.status > 1) {
        return error_set(error, ERROR_FAILED, "git could not search for %s", name);
    }
    const bool is_free = protect_check(mirror, config, (const char *const *)paths->pdata, error);
    if (!is_free) {
        g_prefix_error(error, "A file that measures or checks the program uses %s. ", name);
    }
    return is_free;
}
