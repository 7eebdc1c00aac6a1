/* Looks for secrets in a patch. One that its old lines have as often as its new ones is the
 * project's own, and no fault of the patch. */
#pragma once

#include "base/arena.h"
#include "base/text/secrets.h"
#include "proto/client.pb-c.h"

typedef struct {
    const char *finding; /* for the verdict, if it brings in a secret; or NULL */
    GBytes *masked;      /* the patch as it may be stored */
    Secrets *held;       /* those behind the marks in that */
} Screening;

/* Adds to `secrets` those that the patch gives away by itself, as in a .env file. Any bytes will
 * do. The arena owns the result. */
Screening patch_screen(Arena *arena, GBytes *patch, Secrets *secrets);

/* With the values back in its diff, though not in its message. The arena owns it. */
GBytes *patch_unmask(Arena *arena, GBytes *patch, const Secrets *secrets);

/* The same for the same offer, whatever the client's repository held or its environment hid. */
char *patch_fingerprint(const Pb__AddHypothesis *request);
