#include "project/config/document.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "project/config/yaml_slips.h"

#include <string.h>
#include <yaml.h>

enum {
    MAX_DEPTH = 32,
    MAX_ENTRIES = 5000, /* in one list or map */
    MAX_EXPANDED_BYTES = 4 * 1000 * 1000,
    NODE_BYTES = 3, /* about the least that one takes when it is written out */
};

typedef struct {
    Arena *arena;
    const char *name;
    const char *text;    /* what libyaml reads; empty if that is not UTF-8 */
    GError *not_text;    /* then why */
    const char *cursor;  /* in `text` */
    size_t cursor_index; /* in characters, as libyaml's marks count */
    yaml_parser_t yaml;
    yaml_event_t event;  /* the current one */
    GHashTable *anchors; /* Anchor by name */
    size_t expanded;     /* the size so far, with every alias written out */
} Parser;

typedef struct {
    const Node *node;
    size_t expanded;
} Anchor;

/* Those of a list or map that is being read. */
typedef struct {
    GArray *list;
    GHashTable *lines; /* by key */
} Entries;

static void entries_clear(Entries *entries)
{
    g_array_unref(entries->list);
    g_hash_table_unref(entries->lines);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Entries, entries_clear)

static void parser_clear(Parser *parser)
{
    yaml_event_delete(&parser->event);
    yaml_parser_delete(&parser->yaml);
    g_hash_table_unref(parser->anchors);
    g_clear_error(&parser->not_text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parser, parser_clear)

#define fail_at(parser, line, error, format, ...)                                                  \
    error_set(error, ERROR_INPUT, "%s:%u: " format, (parser)->name, line, ##__VA_ARGS__)

static unsigned current_line(const Parser *parser)
{
    return (unsigned)parser->event.start_mark.line + 1;
}

static bool advance(Parser *parser, GError **error)
{
    yaml_event_delete(&parser->event);
    if (yaml_parser_parse(&parser->yaml, &parser->event)) {
        return true;
    }
    if (parser->yaml.error == YAML_READER_ERROR && parser->not_text != NULL) {
        return error_set(error, ERROR_INPUT, "%s: %s", parser->name, parser->not_text->message);
    }
    unsigned line = 0;
    g_autofree char *advice = yaml_slips_explain(parser->text, &parser->yaml, &line);
    return fail_at(parser, line, error, "%s%s%s", advice,
                   parser->not_text != NULL ? ". Tabs may indent only UTF-8, and " : "",
                   parser->not_text != NULL ? parser->not_text->message : "");
}

/* The text that follows the current event. */
static const char *rest_of_text(Parser *parser)
{
    for (; parser->cursor_index < parser->event.end_mark.index && *parser->cursor != '\0';
         parser->cursor_index++) {
        parser->cursor = g_utf8_next_char(parser->cursor);
    }
    return parser->cursor;
}

static const NodeEntry *find_entry(const NodeEntry *entries, unsigned count, const char *key)
{
    for (unsigned i = 0; i < count; i++) {
        if (g_strcmp0(entries[i].key, key) == 0) {
            return &entries[i];
        }
    }
    return NULL;
}

const NodeEntry *node_find(const Node *map, const char *key)
{
    return map != NULL ? find_entry(map->entries, map->count, key) : NULL;
}

/* 0 if the key is not set. */
static unsigned line_of(const Entries *entries, const char *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(entries->lines, key));
}

static bool add_entry(Parser *parser, const Entries *entries, const NodeEntry *entry,
                      GError **error)
{
    g_array_append_vals(entries->list, entry, 1);
    if (entry->key != NULL) {
        g_hash_table_insert(entries->lines, (char *)entry->key, GUINT_TO_POINTER(entry->line));
    }
    return entries->list->len <= MAX_ENTRIES ||
           fail_at(parser, entry->line, error, "a list or section may have at most %d entries",
                   MAX_ENTRIES);
}

/* Adds the keys of `source`, a map or a list of them, that are not set yet. */
static bool merge(Parser *parser, const Entries *entries, const NodeEntry *source, GError **error)
{
    const bool several = source->value->kind == NODE_LIST;
    for (unsigned i = 0; i < (several ? source->value->count : 1); i++) {
        const Node *map = several ? source->value->entries[i].value : source->value;
        if (map->kind != NODE_MAP) {
            return fail_at(parser, source->line, error,
                           "`<<` must name a section, as in `<<: *name`");
        }
        for (const NodeEntry *entry = map->entries; entry < map->entries + map->count; entry++) {
            if (line_of(entries, entry->key) == 0 && !add_entry(parser, entries, entry, error)) {
                return false;
            }
        }
    }
    return true;
}

static const Node *read_node(Parser *parser, unsigned depth, GError **error);

static bool read_key(Parser *parser, const Entries *entries, NodeEntry *entry, unsigned depth,
                     GError **error)
{
    const Node *key = read_node(parser, depth, error);
    if (key == NULL) {
        return false;
    }
    if (key->text == NULL) {
        return fail_at(parser, entry->line, error,
                       "a key must be text; put quotes around text that starts with { or [");
    }
    entry->key = key->text;
    const unsigned earlier = line_of(entries, key->text);
    if (earlier != 0) {
        return fail_at(parser, entry->line, error,
                       "`%s` is already set on line %u; keep one of the two", key->text, earlier);
    }
    return advance(parser, error);
}

static bool finish_entries(Parser *parser, const Entries *entries, Node *node, GError **error)
{
    GArray *list = entries->list;
    const NodeEntry *found = find_entry((const NodeEntry *)list->data, list->len, "<<");
    if (found != NULL) {
        const NodeEntry source = *found;
        g_array_remove_index(list, (unsigned)(found - (NodeEntry *)list->data));
        if (!merge(parser, entries, &source, error)) {
            return false;
        }
    }
    node->count = list->len;
    node->entries = arena_keep(parser->arena, g_array_steal(list, NULL), g_free);
    return true;
}

static bool read_entries(Parser *parser, Node *node, unsigned depth, GError **error)
{
    g_auto(Entries) entries = {g_array_sized_new(FALSE, FALSE, sizeof(NodeEntry), 1),
                               g_hash_table_new(g_str_hash, g_str_equal)};
    while (advance(parser, error)) {
        if (parser->event.type == YAML_MAPPING_END_EVENT ||
            parser->event.type == YAML_SEQUENCE_END_EVENT) {
            return finish_entries(parser, &entries, node, error);
        }
        NodeEntry entry = {.line = current_line(parser)};
        if (node->kind == NODE_MAP && !read_key(parser, &entries, &entry, depth, error)) {
            return false;
        }
        entry.value = read_node(parser, depth, error);
        if (entry.value == NULL || !add_entry(parser, &entries, &entry, error)) {
            return false;
        }
    }
    return false;
}

static bool read_scalar(Parser *parser, Node *node, GError **error)
{
    const yaml_event_t *event = &parser->event;
    const char *tag = (const char *)event->data.scalar.tag;
    node->text = arena_text(parser->arena, (const char *)event->data.scalar.value);
    if (tag != NULL && !g_str_has_prefix(tag, "tag:yaml.org")) {
        return fail_at(parser, current_line(parser), error,
                       "YAML drops a leading `%s`; put single quotes around the value", tag);
    }
    if (strlen(node->text) != event->data.scalar.length) {
        return fail_at(parser, current_line(parser), error,
                       "in double quotes, \\0 is a NUL; use single quotes");
    }
    if (parser->not_text != NULL && strstr(node->text, "\u00a0") != NULL) {
        return fail_at(parser, current_line(parser), error,
                       "only UTF-8 may hold no-break spaces (U+00A0), and %s",
                       parser->not_text->message);
    }
    const bool is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    const bool is_nothing =
        is_plain &&
        g_strv_contains((const char *const[]){"", "~", "null", "Null", "NULL", NULL}, node->text);
    node->rest = is_plain ? rest_of_text(parser) : NULL;
    node->kind = is_nothing ? NODE_NOTHING : NODE_TEXT;
    return true;
}

static const Node *read_alias(Parser *parser, GError **error)
{
    const char *anchor = (const char *)parser->event.data.alias.anchor;
    const Anchor *found = g_hash_table_lookup(parser->anchors, anchor);
    if (found == NULL) {
        fail_at(parser, current_line(parser), error,
                "no `&%s` comes before `*%s`; if it is a pattern, put quotes around it", anchor,
                anchor);
        return NULL;
    }
    parser->expanded += found->expanded;
    if (parser->expanded > MAX_EXPANDED_BYTES) {
        fail_at(
            parser, current_line(parser), error,
            "with `*%s` and the other aliases written out, the file is larger than the limit of %s",
            anchor, units_bytes(MAX_EXPANDED_BYTES).text);
        return NULL;
    }
    return found->node;
}

/* Reads the node that the current event begins. An anchor counts only once its node is whole, so
 * no node can contain itself. */
static const Node *read_node(Parser *parser, unsigned depth, GError **error)
{
    const yaml_event_t *event = &parser->event;
    if (event->type == YAML_ALIAS_EVENT) {
        return read_alias(parser, error);
    }
    if (depth > MAX_DEPTH) {
        fail_at(parser, current_line(parser), error, "nested deeper than %d levels", MAX_DEPTH);
        return NULL;
    }
    const bool is_scalar = event->type == YAML_SCALAR_EVENT;
    const bool is_map = event->type == YAML_MAPPING_START_EVENT;
    char *anchor =
        arena_text(parser->arena, (const char *)(is_scalar ? event->data.scalar.anchor
                                                 : is_map  ? event->data.mapping_start.anchor
                                                           : event->data.sequence_start.anchor));
    const size_t before = parser->expanded;
    parser->expanded += NODE_BYTES + (is_scalar ? event->data.scalar.length : 0);
    Node *node = arena_value(parser->arena, Node, {.kind = is_map ? NODE_MAP : NODE_LIST});
    if (!(is_scalar ? read_scalar(parser, node, error)
                    : read_entries(parser, node, depth + 1, error))) {
        return NULL;
    }
    if (anchor != NULL) {
        g_hash_table_insert(parser->anchors, anchor,
                            arena_value(parser->arena, Anchor, {node, parser->expanded - before}));
    }
    return node;
}

static const Node *read_top(Parser *parser, GError **error)
{
    const Node *top = arena_value(parser->arena, Node, {.kind = NODE_NOTHING, .text = ""});
    while (advance(parser, error)) {
        if (parser->event.type == YAML_STREAM_END_EVENT) {
            return top;
        }
        if (parser->event.type != YAML_DOCUMENT_START_EVENT) {
            continue;
        }
        const unsigned line = current_line(parser);
        const Node *next = advance(parser, error) ? read_node(parser, 0, error) : NULL;
        if (next == NULL) {
            return NULL;
        }
        if (next->kind != NODE_NOTHING && top->kind != NODE_NOTHING) {
            fail_at(parser, line, error, "`---` starts a second document here; remove it");
            return NULL;
        }
        top = next->kind != NODE_NOTHING ? next : top;
    }
    return NULL;
}

const Node *document_parse(Arena *arena, const char *name, GBytes *saved, GError **error)
{
    g_auto(Parser) parser = {
        .arena = arena, .name = name, .anchors = g_hash_table_new(g_str_hash, g_str_equal)};
    gsize length = 0;
    const char *bytes = g_bytes_get_data(saved, &length);
    g_autofree char *text = text_decode(bytes, length, &parser.not_text);
    parser.cursor = parser.text = arena_keep(arena, yaml_slips_expand_tabs(text ?: ""), g_free);
    yaml_parser_initialize(&parser.yaml);
    /* libyaml reads UTF-16 by itself. */
    yaml_parser_set_input_string(&parser.yaml, (const guchar *)(text != NULL ? parser.text : bytes),
                                 text != NULL ? strlen(parser.text) : length);
    const unsigned line = yaml_slips_find_no_break_space(parser.text);
    if (line != 0) {
        fail_at(&parser, line, error,
                "this line is laid out with no-break spaces (U+00A0); retype them as spaces");
        return NULL;
    }
    return read_top(&parser, error);
}
