#include "report/json_writer.h"

#include <math.h>

static void start_value(JsonWriter *json, const char *key, bool on_new_line)
{
    GString *out = json->out;
    if (json->needs_comma) {
        g_string_append_c(out, ',');
    }
    if (on_new_line && json->depth > 0) {
        g_string_append_c(out, '\n');
        for (unsigned i = 0; i < json->depth; i++) {
            g_string_append_c(out, ' ');
        }
    } else if (json->needs_comma) {
        g_string_append_c(out, ' ');
    }
    if (key != NULL) {
        g_string_append_c(out, '"');
        g_string_append(out, key);
        g_string_append(out, "\": ");
    }
    json->needs_comma = true;
}

void json_writer_open(JsonWriter *json, const char *key, char bracket)
{
    start_value(json, key, key == NULL || json->depth == 1);
    g_string_append_c(json->out, bracket);
    json->depth++;
    json->needs_comma = false;
}

void json_writer_close(JsonWriter *json, char bracket)
{
    g_string_append_c(json->out, bracket);
    json->needs_comma = true;
    if (--json->depth == 0) {
        g_string_append_c(json->out, '\n');
    }
}

void json_writer_null(JsonWriter *json, const char *key)
{
    start_value(json, key, false);
    g_string_append(json->out, "null");
}

void json_writer_flag(JsonWriter *json, const char *key, bool flag)
{
    start_value(json, key, false);
    g_string_append(json->out, flag ? "true" : "false");
}

static bool needs_no_escape(const char *text)
{
    while (g_ascii_isprint(*text) && *text != '"' && *text != '\\') {
        text++;
    }
    return *text == '\0';
}

void json_writer_text(JsonWriter *json, const char *key, const char *text)
{
    start_value(json, key, false);
    if (text != NULL && needs_no_escape(text)) {
        g_string_append_c(json->out, '"');
        g_string_append(json->out, text);
        g_string_append_c(json->out, '"');
        return;
    }
    g_autoptr(json_t) value = json_text(text);
    g_autofree char *escaped = json_dumps(value, JSON_ENCODE_ANY);
    g_string_append(json->out, escaped);
}

void json_writer_value(JsonWriter *json, const char *key, const json_t *value)
{
    start_value(json, key, json->depth == 1);
    g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    g_string_append(json->out, text != NULL ? text : "null");
}

void json_writer_count(JsonWriter *json, const char *key, uint64_t count)
{
    char digits[24];
    char *first = digits + sizeof digits;
    do {
        *--first = (char)('0' + count % 10);
    } while ((count /= 10) > 0);
    start_value(json, key, false);
    g_string_append_len(json->out, first, digits + sizeof digits - first);
}

void json_writer_figure(JsonWriter *json, const char *key, double figure)
{
    if (!isfinite(figure)) {
        json_writer_null(json, key);
    } else if (figure >= 0 && figure < 0x1p63 && figure == floor(figure)) {
        json_writer_count(json, key, (uint64_t)figure);
    } else {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        start_value(json, key, false);
        g_string_append(json->out, g_ascii_formatd(text, sizeof text, "%.15g", figure));
    }
}
