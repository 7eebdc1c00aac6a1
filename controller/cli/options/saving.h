/* Writing a result where an option asks for it, and saying so. "-" is stdout. */
#pragma once

#include "client/client.h"

bool save_text(const char *path, const GString *content, GError **error);

/* One of the controller's blobs. */
bool save_blob(const char *path, Client *client, const char *blob, GError **error);
