#include "web/load.h"

#include "store/documents.h"
#include "store/session/sessions.h"

const char *load_session_id(const Visit *visit, Txn *txn)
{
    return sessions_find(txn, visit->arena, visit->operands[0]);
}

json_t *load_shown(const Visit *visit, Txn *txn, Pb__Show__Topic topic, const char *session,
                   const char *number)
{
    Pb__Show show = PB__SHOW__INIT;
    show.topic = topic;
    show.session = (char *)session;
    show.number = number != NULL ? g_ascii_strtoull(number, NULL, 10) : 0;
    const char *text = documents_show(txn, visit->arena, &show);
    return text != NULL
               ? arena_keep(visit->arena, json_loads(text, 0, NULL), (GDestroyNotify)json_decref)
               : NULL;
}
