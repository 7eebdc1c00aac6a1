/* perfctl sql */
#include "base/files.h"
#include "base/log.h"
#include "base/text/terminal.h"
#include "base/text/units.h"
#include "cli/commands.h"
#include "client/client.h"
#include "report/table.h"

enum {
    LONGEST_QUERY = 1000 * 1000,
};

static bool is_numeric_column(const json_t *rows, size_t column)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *value = json_array_get(json_array_get(rows, i), column);
        if (!json_is_null(value)) {
            return json_is_number(value);
        }
    }
    return false;
}

static Table *make_table(const json_t *columns, const json_t *rows)
{
    g_autoptr(GPtrArray) titles = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (size_t i = 0; i < json_array_size(columns); i++) {
        g_ptr_array_add(titles, g_strconcat(is_numeric_column(rows, i) ? ">" : "~",
                                            json_string_value(json_array_get(columns, i)), NULL));
    }
    Table *table = table_new((const char *const *)titles->pdata);
    for (size_t cell = 0; cell < json_array_size(rows) * titles->len; cell++) {
        const json_t *value =
            json_array_get(json_array_get(rows, cell / titles->len), cell % titles->len);
        g_autofree char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        table_add(table,
                  json_is_string(value) || json_is_null(value) ? json_string_value(value) : dumped);
    }
    return table;
}

/* Columns of one name get _2, _3 and so on, so that none is lost. */
static json_t *row_as_object(const json_t *columns, const json_t *row)
{
    json_t *object = json_object();
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *name = json_string_value(json_array_get(columns, i));
        g_autoptr(GString) key = g_string_new(name);
        for (unsigned suffix = 2; json_object_get(object, key->str) != NULL; suffix++) {
            g_string_printf(key, "%s_%u", name, suffix);
        }
        json_object_set(object, key->str, json_array_get(row, i));
    }
    return object;
}

static void print_answer(const json_t *answer, bool as_json, bool as_csv)
{
    const json_t *columns = json_object_get(answer, "columns");
    const json_t *rows = json_object_get(answer, "rows");
    if (as_json) {
        g_autoptr(json_t) objects = json_array();
        for (size_t i = 0; i < json_array_size(rows); i++) {
            json_array_append_new(objects, row_as_object(columns, json_array_get(rows, i)));
        }
        json_print(objects);
        return;
    }
    g_autoptr(Table) table = make_table(columns, rows);
    g_autoptr(GString) text = g_string_new(NULL);
    if (as_csv) {
        table_write_csv(table, text);
    } else {
        table_write_text(table, "", terminal_width(stdout), text);
    }
    fputs(text->str, stdout);
}

static bool run(Invocation *invocation, GError **error)
{
    gboolean csv = FALSE;
    const char *timeout = NULL;
    const GOptionEntry options[] = {
        OPTION_FLAG("csv", &csv, "Print CSV"),
        OPTION_TEXT("timeout", &timeout, "Give up sooner than after 30s", "TIME"),
        OPTION_JSON(&invocation->json),
        {0}};
    if (!command_parse(invocation, options, 1, 1, error)) {
        return false;
    }
    if (invocation->json && csv) {
        return error_set(error, ERROR_INPUT, "give either --json or --csv, not both");
    }
    Pb__Query query = PB__QUERY__INIT;
    query.has_timeout_ns = timeout != NULL;
    if (!option_read("--timeout", timeout, units_parse_duration, &query.timeout_ns, error)) {
        return false;
    }
    g_autofree char *sql = query.sql = g_str_equal(invocation->arguments[0], "-")
                                           ? files_read_text("/dev/stdin", LONGEST_QUERY, error)
                                           : g_strdup(invocation->arguments[0]);
    Client *client = sql != NULL ? client_open(invocation->arena, error) : NULL;
    json_t *answer =
        client != NULL ? client_ask_json(client, REQUEST(QUERY, query, &query), error) : NULL;
    if (answer == NULL) {
        return false;
    }
    if (json_get_text(answer, "warning") != NULL) {
        log_warning("%s", json_get_text(answer, "warning"));
    }
    print_answer(answer, invocation->json, csv);
    return true;
}

const Command sql_command = {
    .name = "sql",
    .operands = "QUERY",
    .summary = "Query the views of every session, hypothesis, run and task",
    .examples = "  perfctl sql 'SELECT title, reason, gain_pct FROM hypotheses'\n"
                "  perfctl sql 'SELECT commit, tps, wall_ns FROM runs' --csv\n"
                "  perfctl sql - < question.sql\n",
    .run = run,
};
