/* Tells a patch's reports from those that the best commit has too. An old report accounts only for
 * the new ones that are most like it. So it is found again after its line was moved or rewritten,
 * and while it stands where it stood, it hides nothing else. */
#include "tasks/sanitize/reports.h"

#include "base/text/text.h"

typedef enum {
    UNLIKE,
    NEARBY,    /* in a function of the same name, or in the lines that replace the old one */
    SAME_TEXT, /* on a line that reads the same */
    SAME_LINE, /* or a race on the same variable */
} Likeness;

/* What a stray access is called depends on where its buffer lies, and on what lies next to it. */
static bool is_same_kind(const Report *a, const Report *b)
{
    static const char *const stray = "buffer-(over|under)flow|unknown-crash";
    return g_str_equal(a->kind, b->kind) ||
           (text_matches(stray, a->kind) && text_matches(stray, b->kind));
}

static Likeness compare_places(const Patch *patch, const Place *old, const Place *new)
{
    if (old->function == NULL || new->function == NULL) {
        return UNLIKE;
    }
    const bool is_same_function = g_str_equal(old->function, new->function);
    if (old->line.file == NULL || new->line.file == NULL) {
        return is_same_function ? SAME_LINE : UNLIKE;
    }
    const SourceLine followed = patch_follow(patch, old->line);
    if (followed.number == new->line.number && g_strcmp0(followed.file, new->line.file) == 0) {
        return SAME_LINE;
    }
    const char *text = patch_text_at(patch, BEFORE, old->line);
    if (*text != '\0' && g_str_equal(text, patch_text_at(patch, AFTER, new->line))) {
        return SAME_TEXT;
    }
    const Pb__Hunk *hunk = patch_hunk_at(patch, BEFORE, old->line);
    return is_same_function || (hunk != NULL && hunk == patch_hunk_at(patch, AFTER, new->line))
               ? NEARBY
               : UNLIKE;
}

/* Which two of the accesses to a racy variable get reported is chance, so one in common will do. */
static Likeness compare(const Patch *patch, const Report *old, const Report *new)
{
    if (!is_same_kind(old, new)) {
        return UNLIKE;
    }
    const bool has_variables = old->variable != NULL && new->variable != NULL;
    if ((has_variables && g_str_equal(old->variable, new->variable)) ||
        (old->places[0].function == NULL && new->places[0].function == NULL)) {
        return SAME_LINE;
    }
    Likeness likeness = UNLIKE;
    for (size_t i = 0; i < G_N_ELEMENTS(old->places); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(new->places); j++) {
            const Likeness pair = compare_places(patch, &old->places[i], &new->places[j]);
            likeness = MAX(likeness, pair);
        }
    }
    return has_variables ? MIN(likeness, NEARBY) : likeness; /* it may have been renamed */
}

GPtrArray *reports_new_in(const Reports *after, const Reports *before)
{
    const GPtrArray *all = after->list;
    GPtrArray *unexplained = arena_list(after->arena);
    g_ptr_array_extend(unexplained, after->list, NULL, NULL);
    g_autofree Likeness *likeness = g_new(Likeness, all->len);
    for (guint i = 0; i < before->list->len; i++) {
        Likeness best = NEARBY;
        for (guint j = 0; j < all->len; j++) {
            likeness[j] = compare(after->patch, before->list->pdata[i], all->pdata[j]);
            best = MAX(best, likeness[j]);
        }
        for (guint j = 0; j < all->len; j++) {
            if (likeness[j] == best) {
                g_ptr_array_remove(unexplained, all->pdata[j]);
            }
        }
    }
    return unexplained;
}
