#include "client/output.h"

#include "base/files.h"
#include "base/log.h"
#include "base/text/terminal.h"
#include "report/session/session.h"

bool output_document(const Invocation *invocation, const json_t *document, DocumentWriter write)
{
    if (document != NULL && invocation->json) {
        json_print(document);
    } else if (document != NULL) {
        g_autoptr(GString) text = g_string_new(NULL);
        write(document, terminal_width(stdout), text);
        terminal_print(text->str);
    }
    return document != NULL;
}

Client *session_command_parse(Invocation *invocation, GError **error)
{
    const char *session = NULL;
    const GOptionEntry options[] = {OPTION_SESSION(&session), OPTION_JSON(&invocation->json), {0}};
    return command_parse(invocation, options, 0, 1, error)
               ? client_open_session(invocation->arena, session ?: invocation->arguments[0], error)
               : NULL;
}

bool output_parse_number(const char *text, const char *what, uint64_t *number, GError **error)
{
    return g_ascii_string_to_unsigned(text + (*text == '#'), 10, 1, G_MAXINT64, number, NULL) ||
           error_set(error, ERROR_INPUT, "'%s' is not the number of a %s; see `perfctl %s list`",
                     text, what, what);
}

bool session_command_list(Invocation *invocation, GError **error)
{
    static const DocumentWriter writers[] = {[PB__SHOW__TOPIC__HYPOTHESES] =
                                                 session_write_hypotheses,
                                             [PB__SHOW__TOPIC__ARTIFACTS] = session_write_artifacts,
                                             [PB__SHOW__TOPIC__TASKS] = session_write_tasks};
    const Pb__Show__Topic topic = invocation->command->variant;
    Client *client = session_command_parse(invocation, error);
    return client != NULL &&
           output_document(invocation, client_show(client, topic, 0, error), writers[topic]);
}

bool save_text(const char *path, const GString *content, GError **error)
{
    if (!files_write_output(path, content, error)) {
        return false;
    }
    if (!g_str_equal(path, "-")) {
        log_info("Wrote %s", path);
    }
    return true;
}

bool save_blob(const char *path, Client *client, const char *blob, GError **error)
{
    g_autoptr(GBytes) bytes = client_fetch(client, blob, error);
    if (bytes == NULL) {
        return false;
    }
    g_autoptr(GString) content =
        g_string_new_len(g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
    return save_text(path, content, error);
}
