/* Every perfctl command, in the order of `perfctl --help`. Related ones share a file. */
#pragma once

#include "base/command/command.h"

/* clang-format off */
#define PERFCTL_COMMANDS(ROW) \
    /* Projects */ \
    ROW(init) \
    ROW(check_config) \
    ROW(schema) \
    ROW(doctor) \
    \
    /* Sessions */ \
    ROW(start) \
    ROW(list) \
    ROW(status) \
    ROW(watch) \
    ROW(pause) \
    ROW(resume) \
    ROW(finish) \
    ROW(cancel) \
    ROW(report) \
    ROW(export) \
    ROW(hypothesis_add) \
    ROW(hypothesis_list) \
    ROW(hypothesis_show) \
    ROW(hypothesis_brief) \
    ROW(hypothesis_accept) \
    ROW(hypothesis_drop) \
    ROW(hypothesis_revert) \
    ROW(artifact_list) \
    ROW(artifact_get) \
    ROW(task_list) \
    ROW(task_log) \
    ROW(mcp) \
    \
    /* Profiles */ \
    ROW(profile) \
    ROW(analyze) \
    ROW(flame) \
    ROW(logs_timers) \
    ROW(logs_sql) \
    \
    /* Comparisons */ \
    ROW(compare) \
    ROW(verdict) \
    ROW(track) \
    ROW(history) \
    ROW(bisect) \
    \
    /* A fleet */ \
    ROW(serve) \
    ROW(agent_enroll) \
    ROW(agent_list) \
    ROW(agent_drain) \
    ROW(agent_undrain) \
    ROW(agent_revoke) \
    ROW(user_enroll) \
    ROW(user_list) \
    ROW(user_revoke) \
    ROW(login) \
    ROW(logout) \
    \
    /* The controller and its data */ \
    ROW(ui) \
    ROW(sql) \
    ROW(db_url) \
    ROW(db_backup) \
    ROW(db_restore) \
    ROW(gc) \
    ROW(shutdown) \
    ROW(local_controller) \
    \
    /* From base/command/help.h */ \
    ROW(completion) \
    ROW(manual)

/* clang-format on */

#define DECLARE_COMMAND(name) extern const Command name##_command;
PERFCTL_COMMANDS(DECLARE_COMMAND)
#undef DECLARE_COMMAND
