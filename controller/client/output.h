/* What the commands that show a controller's documents share. */
#pragma once

#include "base/command/command.h"
#include "client/client.h"

#define OPTION_SESSION(text)                                                                       \
    OPTION_TEXT("session", text, "The session (default: this project's latest)", "SESSION")

typedef void (*DocumentWriter)(const json_t *document, size_t width, GString *out);

/* Prints a document on stdout: itself, or as `write` puts it. */
void output_document(const json_t *document, bool as_json, DocumentWriter write);

/* The same for text that is meant to be pasted, and so is not fitted to a terminal. */
void output_markdown(const json_t *document, bool as_json, DocumentWriter write);

/* A command of the form `perfctl NAME [SESSION] [--json]`, with its session found. */
typedef struct {
    Client *client;
    const Pb__SessionFacts *facts;
    gboolean json;
} SessionCommand;

void session_command_clear(SessionCommand *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SessionCommand, session_command_clear)

bool session_command_parse(SessionCommand *command, Invocation *invocation, GError **error);

/* For a command with options of its own. `prefix` is as client_find_session takes it. */
bool session_command_open(SessionCommand *command, const char *prefix, GError **error);

json_t *session_command_show(const SessionCommand *command, Pb__Show__Topic topic, uint64_t number,
                             GError **error);

/* The whole of such a command, if it only prints one topic. */
bool session_command_list(Invocation *invocation, Pb__Show__Topic topic, DocumentWriter write,
                          GError **error);

/* Reads the N of `hypothesis show N`. `what` names it in the error. */
bool output_parse_number(const char *text, const char *what, uint64_t *number, GError **error);

/* Writing a result where an option asks for it, and saying so. "-" is stdout. */

bool save_text(const char *path, const GString *content, GError **error);

/* One of the controller's blobs. */
bool save_blob(const char *path, Client *client, const char *blob, GError **error);
