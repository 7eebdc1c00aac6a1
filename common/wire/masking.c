#include "wire/masking.h"

#include "base/process.h"
#include "base/text/text.h"
#include "wire/message.h"

enum {
    SHORTEST_HASH = 40
};

static bool is_variable(const ProtobufCMessage *message)
{
    return message->descriptor == &pb__variable__descriptor;
}

static bool is_command(const MessageText *text)
{
    const char *name = text->field->name;
    return g_str_has_suffix(name, "command") || g_str_has_suffix(name, "run") ||
           g_strv_contains(ARGV("prepare", "stop", "verify"), name);
}

static bool may_hold_secrets(const MessageText *text)
{
    return is_command(text) || g_str_equal(text->field->name, "text") ||
           (is_variable(text->message) && g_str_equal(text->field->name, "value"));
}

static GString *learn(const MessageText *text, void *secrets)
{
    if (is_variable(text->message)) {
        const Pb__Variable *variable = (const Pb__Variable *)text->message;
        secrets_add_variable(secrets, variable->name, variable->value);
    } else if (is_command(text)) {
        secrets_add_command(secrets, text->content.start);
    }
    return NULL;
}

void config_add_secrets(const Pb__Config *config, Secrets *secrets)
{
    message_free(message_rewrite(&config->base, learn, secrets));
}

static GString *masked(const MessageText *text, const Secrets *secrets)
{
    GString *out = g_string_new(NULL);
    secrets_append_masked(secrets, out, text->content, text->content);
    return out;
}

/* A URL's password in the notes is lost, which nothing needs. */
static GString *mask_setting(const MessageText *text, void *secrets)
{
    return may_hold_secrets(text) ? masked(text, secrets) : NULL;
}

Pb__Config *config_mask(const Pb__Config *config, const Secrets *secrets)
{
    return message_rewrite(&config->base, mask_setting, (void *)secrets);
}

static bool is_needed(const MessageText *text)
{
    return may_hold_secrets(text) && text->message->descriptor != &pb__notes__descriptor;
}

static GString *unmask_setting(const MessageText *text, void *secrets)
{
    GString *out = is_needed(text) ? g_string_new(NULL) : NULL;
    if (out != NULL) {
        secrets_append_unmasked(secrets, out, text->content);
    }
    return out;
}

Pb__Config *config_unmask(const Pb__Config *config, const Secrets *secrets)
{
    return message_rewrite(&config->base, unmask_setting, (void *)secrets);
}

static GString *note_marks(const MessageText *text, void *names)
{
    if (is_needed(text) && span_find(text->content, SECRET_MARK_START) != NULL) {
        g_auto(GStrv) found = text_find_all("\\" SECRET_MARK_START "([\\w.-]+)\\}", text->content);
        g_strv_builder_addv(names, (const char **)found);
    }
    return NULL;
}

GStrv config_marks(const Pb__Config *config)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    message_free(message_rewrite(&config->base, note_marks, names));
    return g_strv_builder_end(names);
}

static bool is_key(const MessageText *text)
{
    const size_t length = span_length(text->content);
    return text->field->type == PROTOBUF_C_TYPE_STRING &&
           ((length >= SHORTEST_HASH &&
             strspn(text->content.start, "0123456789abcdef") == length) ||
            g_str_equal(text->field->name, "session") ||
            text->message->descriptor == &pb__observation__descriptor);
}

static GString *mask_text(const MessageText *text, void *secrets)
{
    return is_key(text) ? NULL : masked(text, secrets);
}

void *message_mask(const ProtobufCMessage *message, const Secrets *secrets)
{
    return message_rewrite(message, mask_text, (void *)secrets);
}
