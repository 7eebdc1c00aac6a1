/* What the commands that show a controller's documents share. */
#pragma once

#include "base/command/command.h"
#include "client/client.h"

#define OPTION_SESSION(text)                                                                       \
    OPTION_TEXT("session", text, "The session (default: this project's latest)", "SESSION")

typedef void (*DocumentWriter)(const json_t *document, size_t width, GString *out);

/* Prints a document on stdout: itself under --json, or as `write` puts it. Fails for NULL, which is
 * what a failed request gives. */
bool output_document(const Invocation *invocation, const json_t *document, DocumentWriter write);

/* Reads `perfctl NAME [SESSION] [--json]`, and finds its session. */
Client *session_command_parse(Invocation *invocation, GError **error);

/* The whole of such a command, if it only lists the topic that is its variant. */
bool session_command_list(Invocation *invocation, GError **error);

/* Reads the N of `hypothesis show N`. `what` names it in the error. */
bool output_parse_number(const char *text, const char *what, uint64_t *number, GError **error);

/* Writing a result where an option asks for it, and saying so. "-" is stdout. */

bool save_text(const char *path, const GString *content, GError **error);

/* One of the controller's blobs. */
bool save_blob(const char *path, Client *client, const char *blob, GError **error);
