#include "report/flame/model.h"

#include "base/text/text.h"
#include "profile/formats/formats.h"

#include <float.h>
#include <math.h>

static char *frame_text(const char *name)
{
    g_autofree char *printable = text_one_line(name);
    GString *text = g_string_new(printable);
    g_string_replace(text, ";", COLLAPSED_SEMICOLON, 0);
    return g_string_free(text, FALSE);
}

/* flamegraph.pl takes no exponent. */
static void append_count(GString *out, double count)
{
    const int decimals = count == floor(count) ? 0 : MAX(1, DBL_DIG - 1 - (int)floor(log10(count)));
    g_string_append_printf(out, " %.*f", decimals, count);
    while (decimals > 0 && out->str[out->len - 1] == '0' && out->str[out->len - 2] != '.') {
        g_string_truncate(out, out->len - 1);
    }
}

static bool ends_in_number(const GString *stack)
{
    size_t end = stack->len;
    while (end > 0 && (g_ascii_isdigit(stack->str[end - 1]) || stack->str[end - 1] == '.')) {
        end--;
    }
    return end > 0 && stack->str[end - 1] == ' ';
}

/* An empty frame keeps a name from being read as a comment, or its end as a count. */
static void append_stack(GString *out, const GString *stack)
{
    g_string_append(out, stack->str[0] == '#' ? ";" : "");
    g_string_append_len(out, stack->str, (gssize)stack->len);
    g_string_append(out, ends_in_number(stack) ? ";" : "");
}

void flame_graph_write_stacks(const FlameGraph *graph, GString *out)
{
    g_autoptr(GArray) frames = flame_graph_frames(graph, 0);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(texts, (int)graph->function_count);
    g_autofree size_t *length_at_depth = g_new0(size_t, PROFILE_MAX_DEPTH + 1);
    g_autoptr(GString) stack = g_string_new(NULL);
    for (unsigned i = 1; i < frames->len; i++) {
        const FlameFrame *frame = &g_array_index(frames, FlameFrame, i);
        const CallNode *node = &graph->tree->nodes[frame->node];
        if (texts->pdata[node->function] == NULL) {
            texts->pdata[node->function] = frame_text(graph->functions[node->function].name);
        }
        g_string_truncate(stack, length_at_depth[node->depth - 1]);
        g_string_append(stack, node->depth > 1 ? ";" : "");
        length_at_depth[node->depth] = g_string_append(stack, texts->pdata[node->function])->len;

        const double before = graph->base != NULL ? graph->base[frame->node].self : 0;
        if (frame->self > 0 || before > 0) {
            append_stack(out, stack);
            if (graph->base != NULL) {
                append_count(out, before);
            }
            append_count(out, frame->self);
            g_string_append_c(out, '\n');
        }
    }
}
