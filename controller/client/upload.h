/* Gives the controller what a session needs from this host. */
#pragma once

#include "base/command/command.h"
#include "client/client.h"
#include "project/config/config.h"

#define OPTION_CONFIG(text)                                                                        \
    OPTION_TEXT("config", text, "The config file (default: the nearest perfctl.yaml)", "FILE")

/* Loads the config, and checks that it lies in a repository. `path` is as config_load takes it. */
ConfigFile *upload_load_project(Arena *arena, const char *path, GError **error);

/* Also checks that the tools are there. */
ConfigFile *upload_check_project(Arena *arena, const char *path, GError **error);

/* The config that the session at hand began with, in the repository at `top`, for a new session.
 * It has no `path`, and the controller has its fixtures. Only its top level may be changed. */
ConfigFile *upload_frozen_project(const Client *client, const char *top);

/* Uploads the commit and the fixtures, turns to a new paused session, and shows the warnings. With
 * a `contender`, the session only compares the two commits. With a `series`, it is that series. */
bool upload_session(Client *client, const ConfigFile *file, const char *commit,
                    const char *contender, Pb__Series *series, GError **error);

/* Turns to a new paused session on `commit`, of the repository at `top`, which takes over the
 * config, the goal and the hypotheses of the session at hand. */
bool upload_sequel(Client *client, const char *top, const char *commit, GError **error);

/* Uploads a commit's files. The result belongs to `file`. */
Pb__Snapshot *upload_snapshot(Client *client, const ConfigFile *file, const char *commit,
                              GError **error);

/* Offers one patch, with what the repository at `top` (or NULL) has that helps to merge it.
 * `request` gives the optional fields. The answer lasts until the client's next request. */
const Pb__HypothesisAdded *upload_patch(Client *client, const char *top, GBytes *patch,
                                        Pb__AddHypothesis request, GError **error);

/* The same for knobs, as config_parse_knobs takes them. */
const Pb__HypothesisAdded *upload_knobs(Client *client, const char *top, const char *text,
                                        GError **error);
