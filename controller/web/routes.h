/* From a path to its answer. docs/reference/dashboard.md lists the routes. */
#pragma once

#include "web/visit.h"

typedef struct {
    unsigned status;
    const char *type;
    const char *policy; /* the Content-Security-Policy */
    GString *body;
} Answer;

/* Answers a path that needs no token: the style, the scripts and /healthz. False for any other. */
bool routes_answer_public(Visit *visit, const char *path, Answer *answer);

/* Whether the answer depends on nothing but the database, so that an edition may stand for it. */
bool routes_is_page(const char *path);

void routes_answer(Visit *visit, const char *path, const char *edition, Answer *answer);

/* An error in the form that the path's reader expects: a page, JSON or text. */
void routes_refuse(Arena *arena, const char *path, unsigned status, const char *message,
                   Answer *answer);
