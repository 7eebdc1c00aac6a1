#include "client/output.h"

#include "base/files.h"
#include "base/log.h"
#include "base/text/terminal.h"

void output_document(const json_t *document, bool as_json, DocumentWriter write)
{
    if (as_json) {
        json_print(document);
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    write(document, terminal_width(stdout), text);
    terminal_print(text->str);
}

void output_markdown(const json_t *document, bool as_json, DocumentWriter write)
{
    if (as_json) {
        json_print(document);
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    write(document, SIZE_MAX, text);
    fputs(text->str, stdout);
}

void session_command_clear(SessionCommand *command)
{
    g_clear_pointer(&command->client, client_free);
}

bool session_command_parse(SessionCommand *command, Invocation *invocation, GError **error)
{
    const char *session = NULL;
    const GOptionEntry options[] = {OPTION_SESSION(&session), OPTION_JSON(&command->json), {0}};
    return command_parse(invocation, options, 0, 1, error) &&
           session_command_open(command, session != NULL ? session : invocation->arguments[0],
                                error);
}

bool session_command_open(SessionCommand *command, const char *prefix, GError **error)
{
    command->client = client_open(error);
    if (command->client != NULL) {
        command->facts = client_find_session(command->client, prefix, error);
    }
    return command->facts != NULL;
}

json_t *session_command_show(const SessionCommand *command, Pb__Show__Topic topic, uint64_t number,
                             GError **error)
{
    return client_show(command->client, topic, command->facts->session, number, error);
}

bool output_parse_number(const char *text, const char *what, uint64_t *number, GError **error)
{
    return g_ascii_string_to_unsigned(text + (*text == '#'), 10, 1, G_MAXINT64, number, NULL) ||
           error_set(error, ERROR_INPUT, "'%s' is not the number of a %s; see `perfctl %s list`",
                     text, what, what);
}

bool session_command_list(Invocation *invocation, Pb__Show__Topic topic, DocumentWriter write,
                          GError **error)
{
    g_auto(SessionCommand) command = {0};
    g_autoptr(json_t) rows = session_command_parse(&command, invocation, error)
                                 ? session_command_show(&command, topic, 0, error)
                                 : NULL;
    if (rows != NULL) {
        output_document(rows, command.json, write);
    }
    return rows != NULL;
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
