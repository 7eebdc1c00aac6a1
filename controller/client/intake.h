/* Offers the files in `hypotheses.patches` to a session. The client does this, because the
 * controller never reads a user's files. */
#pragma once

#include "client/client.h"

/* Offers one patch, with what the repository at `top` has that helps to merge it. `request` gives
 * the optional fields. The answer lasts until the client's next request. */
const Pb__HypothesisAdded *intake_offer(Client *client, const Pb__SessionFacts *facts,
                                        const char *top, GBytes *patch, Pb__AddHypothesis request,
                                        GError **error);

typedef struct Intake Intake;

/* Borrows both. */
Intake *intake_new(Client *client, const Pb__SessionFacts *facts);
void intake_free(Intake *intake);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Intake, intake_free)

typedef enum {
    INTAKE_ALL,
    INTAKE_SETTLED, /* not a file that may still be being written */
} IntakeScope;

/* Offers the files that are new or changed since the last scan, and counts those that the session
 * did not have. A file that cannot be read gets a warning. */
bool intake_scan(Intake *intake, IntakeScope scope, unsigned *added, GError **error);
