/* PERFCTL_HOME, which holds all local state. */
#pragma once

#include "base/error.h"

/* What it holds, besides the controller's blobs/ and sessions/. */
#define HOME_CONTROLLER_LOCK "controller.lock" /* held for as long as a controller runs */
#define HOME_START_LOCK "start.lock"           /* held by the client that is starting one */
#define HOME_SERVE_LOCK "serve.lock"           /* held by a `serve`, even while it waits */
#define HOME_ADDRESS "controller.address"      /* there while a controller takes requests */
#define HOME_RUNTIME "runtime"                 /* a link to the folder of its sockets */
#define HOME_CONTROLLER_KEY "keys/controller.key"
#define HOME_SESSIONS_KEY "keys/sessions.key" /* see dispatch/vault.h */
#define HOME_USER_KEY "keys/user.key"
#define HOME_LOGIN "login" /* the address of the controller that `perfctl login` named */
#define HOME_LOGIN_KEY "keys/login.key"
#define HOME_FETCHED "fetched" /* copies of that controller's artifacts, by session */

/* Left by `perfctl serve`: this text while it has work, and after that its database's id. A local
 * controller would run its sessions here, or pair its blobs with another database. */
#define HOME_SERVED "served"
#define HOME_SERVED_UNFINISHED "unfinished"

#define HOME_LOGS "logs"
#define HOME_SCRATCH "scratch"
#define HOME_POSTGRES "postgres"
#define HOME_AGENTS "agents"

/* The absolute path of `name` in it, or of the home itself for NULL. It is never freed. */
const char *home_path(const char *name);

/* Refuses root in another user's home. */
bool home_check_owner(GError **error);

/* Checks that too, and creates it if it is missing. */
bool home_prepare(GError **error);

/* Opens logs/NAME.log for appending, and starts it anew if it has grown large. -1 on failure. */
int home_open_log(const char *name, GError **error);

/* The last lines of that log. */
char *home_log_tail(const char *name);

/* Frees the local agents' files, all of which can be made again, if they are large. For when no
 * session is running. It spares the saved builds that took long. */
void home_trim_agents(void);

/* PERFCTL_DATABASE_URL, or NULL for the private cluster. */
const char *home_database_url(void);

/* Tells that setting from others, without giving away a password in it. */
const char *home_database_id(const char *url);
