/* perfctl schema */
#include "base/command/help.h"
#include "base/json.h"
#include "cli/commands.h"
#include "project/config/table.h"
#include "tuning/table.h"

/* An empty value is the default. YAML reads `1` or `no` as a number or a switch, and perfctl as
 * text. */
#define TEXT "{\"type\": [\"string\", \"number\", \"boolean\", \"null\"]}"
#define LIST                                                                                       \
    "{\"type\": [\"array\", \"string\", \"number\", \"boolean\", \"null\"], \"items\": " TEXT "}"
#define MAP_OF(value) "{\"type\": [\"object\", \"null\"], \"additionalProperties\": " value "}"

static const char *const SHAPES[] = {
    [SHAPE_SECTION] = MAP_OF("false"),
    [SHAPE_BEHAVIOR] = "{\"type\": [\"object\", \"string\"], \"additionalProperties\": false,"
                       " \"minProperties\": 1, \"pattern\": \"^([Uu]nchecked|UNCHECKED)$\"}",
    [SHAPE_SWITCH] = "{\"type\": [\"object\", \"boolean\", \"string\", \"null\"],"
                     " \"additionalProperties\": false}",
    [SHAPE_TEXT] = TEXT,
    [SHAPE_FLAG] = "{\"type\": [\"boolean\", \"integer\", \"string\", \"null\"]}",
    [SHAPE_LIST] = LIST,
    [SHAPE_TEXTS_BY_NAME] = MAP_OF(TEXT),
    [SHAPE_VARIABLES] =
        "{\"type\": [\"object\", \"array\", \"null\"], \"additionalProperties\": " TEXT ","
        " \"items\": {\"type\": \"string\", \"pattern\": \"=\"}}",
    [SHAPE_LISTS_BY_NAME] = MAP_OF(LIST),
    [SHAPE_LABELS_BY_ROLE] = "{\"type\": [\"object\", \"null\"], \"additionalProperties\": " MAP_OF(
        TEXT) ", \"propertyNames\": {\"enum\": [\"build\", \"measure\", \"trace\"]}}",
    [SHAPE_WORKLOADS] = MAP_OF("{\"type\": \"object\", \"additionalProperties\": false}"),
    [SHAPE_KNOBS] =
        MAP_OF("{\"type\": \"object\", \"additionalProperties\": false, \"required\": [\"values\"],"
               " \"oneOf\": [{\"required\": [\"file\", \"pattern\"]}, {\"required\": [\"env\"]}],"
               " \"properties\": {\"file\": " TEXT ", \"pattern\": " TEXT ", \"env\": " TEXT ","
               " \"values\": {\"type\": \"array\", \"minItems\": 1, \"items\": " TEXT "}}}"),
    [SHAPE_TUNINGS] =
        "{\"type\": [\"object\", \"array\", \"boolean\", \"integer\", \"string\", \"null\"],"
        " \"items\": " TEXT ", \"additionalProperties\": " LIST ","
        " \"propertyNames\": {\"enum\": [\"only\", \"skip\", \"allow\"]}}",
};

/* The schema of "benchmark.service" and the like, with its `properties`. */
static json_t *section_of(json_t *top, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, ".", -1);
    json_t *section = top;
    for (char **name = names; *name != NULL; name++) {
        section = json_object_get(json_object_get(section, "properties"), *name);
    }
    return section;
}

/* Editors complete from examples. An enum would refuse spellings that perfctl takes. */
static void suggest_tunings(json_t *schema)
{
    g_autoptr(json_t) names = json_array();
    for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
        json_array_append_new(names, json_string(tuning->name));
    }
    json_t *inner_list = json_object_get(schema, "additionalProperties");
    json_object_set(json_object_get(schema, "items"), "examples", names);
    json_object_set(json_object_get(inner_list, "items"), "examples", names);
}

static void print_schema(void)
{
    g_autoptr(json_t) top =
        json_pack("{ss ss ss sb s{s{}} s{}}", "$schema", "http://json-schema.org/draft-07/schema#",
                  "title", "perfctl.yaml", "type", "object", "additionalProperties", false,
                  "patternProperties", "^(x-|\\.)", "properties");
    for (const ConfigKey *key = config_table; key->name != NULL; key++) {
        json_t *schema = json_loads(SHAPES[key->shape], 0, NULL);
        json_object_set_new(schema, "description", json_string(key->meaning));
        if (key->shape == SHAPE_TUNINGS) {
            suggest_tunings(schema);
        }
        if (key->example != NULL) {
            json_object_set_new(schema, "properties", json_object());
        }
        json_object_set_new(json_object_get(section_of(top, key->section), "properties"), key->name,
                            schema);
    }
    json_object_set_new(top, "required", json_pack("[ss]", "benchmark", "behavior"));
    json_object_set_new(
        section_of(top, "build"), "anyOf",
        json_pack("[{s[s]} {s[ss]}]", "required", "binary", "required", "command", "outputs"));
    json_object_set_new(section_of(top, "benchmark"), "required", json_pack("[s]", "run"));
    json_object_set(json_object_get(section_of(top, "workloads"), "additionalProperties"),
                    "properties", json_object_get(section_of(top, "benchmark"), "properties"));
    json_print(top);
}

static void print_manual(void)
{
    for (const ConfigKey *key = config_table; key->name != NULL; key++) {
        g_autofree char *path = config_key_path(key);
        roff_print_definition(path, key->meaning);
    }
}

static bool run(Invocation *invocation, GError **error)
{
    gboolean for_manual = FALSE;
    const GOptionEntry options[] = {
        {"manual", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &for_manual, NULL, NULL}, {0}};
    if (!command_parse(invocation, options, 0, 0, error)) {
        return false;
    }
    (for_manual ? print_manual : print_schema)();
    return true;
}

const Command schema_command = {
    .name = "schema",
    .summary = "Print the JSON Schema of perfctl.yaml, for editors",
    .examples = "  perfctl schema > perfctl.schema.json\n",
    .run = run,
};
