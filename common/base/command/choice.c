#include "base/command/choice.h"

#include "base/text/text.h"

ChoiceHint choice_hint(const char *word, const char *const *choices)
{
    ChoiceHint hint = {""};
    const char *nearest = text_nearest(word, choices);
    if (nearest != NULL) {
        g_snprintf(hint.text, sizeof hint.text, "; did you mean `%s`?", nearest);
    }
    return hint;
}

bool choice_read(const char *what, const char *word, const char *const *choices, unsigned *index,
                 GError **error)
{
    if (word == NULL) {
        return true;
    }
    g_autofree char *bare = g_strstrip(g_strdup(word));
    g_autoptr(GString) known = g_string_new(NULL);
    for (unsigned i = 0; choices[i] != NULL; i++) {
        if (g_ascii_strcasecmp(bare, choices[i]) == 0) {
            *index = i;
            return true;
        }
        const char *joint = choices[i + 1] != NULL ? ", " : " or ";
        g_string_append_printf(known, "%s%s", i > 0 ? joint : "", choices[i]);
    }
    return error_set(error, ERROR_INPUT, "%s takes %s, not '%s'%s", what, known->str, word,
                     choice_hint(bare, choices).text);
}
