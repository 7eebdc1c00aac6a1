/* Work that would block the socket loop, done on other threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Background Background;
typedef void (*BackgroundFunction)(void *data);

Background *background_new(void);

/* Waits for the running calls and finishes them, and those that they submit. */
void background_free(Background *background);

/* `work` runs on a thread of its own; then `finish` runs inside background_finish. */
void background_submit(Background *background, BackgroundFunction work, BackgroundFunction finish,
                       void *data);

/* Readable when background_finish has something to do. */
int background_fd(const Background *background);

void background_finish(Background *background);

bool background_is_idle(const Background *background);
