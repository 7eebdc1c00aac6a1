#include "profile/formats/collapsed_doubts.h"

static bool ends_in_count(Span stack)
{
    return number_read_span(span_last_word(stack), DECIMAL_UNKNOWN).value >= 0;
}

/* Asked of every line of a flat profile, so the pattern is compiled once. */
static bool looks_like_prose(Span name)
{
    static gsize compiled = 0;
    static GRegex *code = NULL;
    if (g_once_init_enter(&compiled)) {
        code = g_regex_new("^[(\\[<]|^operator |::|\\w[(#]", G_REGEX_RAW, 0, NULL);
        g_once_init_leave(&compiled, 1);
    }
    g_autofree char *text = span_find(name, " ") != NULL ? span_copy(name) : NULL;
    return text != NULL && !g_regex_match(code, text, 0, NULL);
}

/* A title is prose, or stands apart from what follows. */
static void look_for_title(CollapsedDoubts *doubts, const CallTree *tree, const CollapsedLine *line)
{
    doubts->has_nesting = tree->nodes[line->node].depth > 1;
    if (doubts->title_line != 0) {
        return;
    }
    if (doubts->last_line != 0 && line->number > doubts->last_line + 1) {
        doubts->title_node = doubts->last_node;
        doubts->title_line = doubts->last_line;
    } else if (!doubts->has_nesting && looks_like_prose(line->stack)) {
        doubts->title_node = line->node;
        doubts->title_line = line->number;
    }
    doubts->last_node = line->node;
    doubts->last_line = line->number;
}

void collapsed_doubts_add(CollapsedDoubts *doubts, const CallTree *tree, const CollapsedLine *line)
{
    if (doubts->stacks_with_two_counts == doubts->stacks++) {
        doubts->stacks_with_two_counts += ends_in_count(line->stack);
    }
    if (line->count.ambiguous && doubts->ambiguous_line == 0) {
        doubts->ambiguous_line = line->number;
    }
    if (line->count.mark == DECIMAL_COMMA && doubts->decimal_comma_line == 0) {
        doubts->decimal_comma_line = line->number;
    }
    if (!doubts->has_nesting) {
        look_for_title(doubts, tree, line);
    }
}

void collapsed_doubts_warn(const CollapsedDoubts *doubts, const CallTree *tree, Profile *profile)
{
    if (doubts->stacks > 1 && doubts->stacks_with_two_counts == doubts->stacks) {
        profile_warn(profile,
                     "every line ends in two numbers, and the first was read as part of a name. To "
                     "compare two profiles, give one as the input and the other to --diff");
    }
    if (doubts->title_line != 0 && doubts->has_nesting &&
        tree->nodes[doubts->title_node].first_child == NODE_NONE) {
        profile_warn(
            profile,
            "line %zu was read as a stack and its count; if it is a title, start it with #",
            doubts->title_line);
    }
    if (doubts->ambiguous_line != 0 && doubts->decimal_comma_line != 0) {
        profile_warn(profile,
                     "line %zu writes its count as a locale with decimal commas does, so counts "
                     "like that of line %zu may be a thousand times off; write them with a decimal "
                     "point, and without thousands separators",
                     doubts->decimal_comma_line, doubts->ambiguous_line);
    }
}
