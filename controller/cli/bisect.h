#pragma once

#include "client/client.h"

/* Takes the search whose document is `session` to its end, and gives the document as it is then. */
json_t *bisect_resume(Client *client, const json_t *session, GError **error);
