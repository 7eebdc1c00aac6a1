/* Offers the files in `hypotheses.patches` to a session. The client does this, because the
 * controller never reads a user's files. */
#pragma once

#include "client/client.h"

/* Offers one patch, with what the repository at `top` has that helps to merge it. `request` gives
 * the optional fields. The answer lasts until the client's next request. */
const Pb__HypothesisAdded *intake_offer(Client *client, const char *top, GBytes *patch,
                                        Pb__AddHypothesis request, GError **error);

typedef struct Intake Intake;

/* For the session at hand. The client's arena owns it. */
Intake *intake_new(Client *client);

typedef enum {
    INTAKE_ALL,
    INTAKE_SETTLED, /* not a file that may still be being written */
} IntakeScope;

/* Offers the files that are new or changed since the last scan, and gives how many the session
 * did not have, or -1. A file that cannot be read gets a warning. */
int intake_scan(Intake *intake, IntakeScope scope, GError **error);
