#include "base/process.h"
#include "cli/setup/checkup.h"
#include "client/client.h"
#include "loop/names.h"

static bool takes_role(const json_t *agent, const char *role)
{
    const json_t *roles = json_object_get(agent, "roles");
    for (size_t i = 0; i < json_array_size(roles); i++) {
        if (g_strcmp0(json_string_value(json_array_get(roles, i)), role) == 0) {
            return g_strv_contains(ARGV("idle", "busy"), json_get_text(agent, "status"));
        }
    }
    return false;
}

static void check_role(Checkup *checkup, const json_t *agents, const char *role)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(agents); i++) {
        const json_t *agent = json_array_get(agents, i);
        if (takes_role(agent, role)) {
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "",
                                   json_get_text(agent, "name"));
        }
    }
    const char *check = arena_printf(checkup->arena, "%s agents", role);
    if (names->len > 0) {
        checkup_add(checkup, check, FINDING_OK, NULL, "%s", names->str);
    } else {
        checkup_add(
            checkup, check, FINDING_FAILED,
            arena_printf(checkup->arena,
                         "see `perfctl agent list`, or `perfctl agent enroll NAME --roles %s`",
                         role),
            "none takes tasks, so sessions would wait");
    }
}

void checkup_fleet(Checkup *checkup)
{
    Pb__PeerRequest request = PB__PEER_REQUEST__INIT;
    request.kind = PB__PEER_REQUEST__KIND__AGENT;
    request.action_case = PB__PEER_REQUEST__ACTION_LIST;
    g_autoptr(GError) error = NULL;
    g_autoptr(Client) client = client_open_served(&error);
    g_autoptr(json_t) agents =
        client != NULL
            ? client_ask_json(client, REQUEST(PEER_REQUEST, peer_request, &request), &error)
            : NULL;
    if (agents == NULL) {
        checkup_add(checkup, "controller", FINDING_FAILED, "see the log of `perfctl serve`", "%s",
                    error->message);
        return;
    }
    checkup_add(checkup, "controller", FINDING_OK, NULL,
                "%s; its agents build and measure, so this host is not checked",
                client_public_address(client).endpoint);
    for (const char *const *role = host_role_names; *role != NULL; role++) {
        check_role(checkup, agents, *role);
    }
}
