/* What the local controller and `perfctl serve` both stand on: the home's lock, a database, and a
 * private socket on which the home's own commands find them. */
#pragma once

#include "dispatch/controller.h"
#include "local/child.h"

typedef struct {
    Arena *arena;        /* ends everything, in the reverse order of starting */
    const char *runtime; /* a short-named folder for sockets */
    Child *database;     /* NULL unless it is the private cluster */
    ControllerOptions options;
    Controller *controller;
} ControllerProcess;

/* Takes the home's lock for the life of the process; ERROR_UNAVAILABLE if another has it. Call it
 * before any thread starts, since it blocks the signals that stop a controller. */
bool controller_process_claim_home(ControllerProcess *process, GError **error);

/* Starts or reaches the database, and listens. With no `database_url`, it is the private cluster.
 * The caller may then add to `options`. */
bool controller_process_open(ControllerProcess *process, const char *database_url, GError **error);

bool controller_process_start_controller(ControllerProcess *process, GError **error);

/* From then on, the home's commands use it. */
bool controller_process_announce(const ControllerProcess *process, GError **error);

bool controller_process_run(const ControllerProcess *process, GError **error);
