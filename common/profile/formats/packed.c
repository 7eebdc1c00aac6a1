/* The layout, with every number a LEB128 varint:
 *     magic, version, unit, min_time_ns, lost_records
 *     cost, measure, charges_callers, count, totals: name, unit, weight
 *     count, warnings
 *     count, functions: symbol, module, address, file, line, is_inlined
 *     count, lines: function, file, number
 *     count, threads: tid, pid, name, count, nodes: distance to parent, function, calls, weights
 *                     count, weights of lines: line, self, total
 * Version 1 lacks the second row, and version 2 lines and is_inlined.
 * A text is 0 for NULL, 1 for "as in the previous row", or its length plus 2 and its bytes.
 * A whole weight is doubled; any other is a 1 and then the bits of the double. */
#include "profile/formats/packed.h"

#include "profile/code_lines.h"
#include "profile/formats/formats.h"

#include <math.h>
#include <string.h>

#define MAGIC "\x89perfctl profile\n"
#define MAGIC_LENGTH (sizeof MAGIC - 1)
#define VERSION 3

enum {
    TEXT_NULL,
    TEXT_REPEATED,
    TEXT_LITERAL,
};

static void put_number(GString *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7) {
        g_string_append_c(out, (char)(number | 0x80));
    }
    g_string_append_c(out, (char)number);
}

static void put_text(GString *out, const char *text, const char *previous)
{
    if (text == NULL || text == previous) {
        put_number(out, text == NULL ? TEXT_NULL : TEXT_REPEATED);
        return;
    }
    put_number(out, strlen(text) + TEXT_LITERAL);
    g_string_append(out, text);
}

static void put_weight(GString *out, double weight)
{
    if (weight == floor(weight) && weight < 0x1p62) {
        put_number(out, (uint64_t)weight * 2);
        return;
    }
    uint64_t bits = 0;
    memcpy(&bits, &weight, sizeof bits);
    put_number(out, 1);
    put_number(out, bits);
}

static void put_thread(GString *out, const ProfileThread *thread)
{
    put_number(out, thread->tid);
    put_number(out, thread->pid);
    put_text(out, thread->name, NULL);
    put_number(out, thread->tree->count);
    for (NodeId id = 0; id < thread->tree->count; id++) {
        const CallNode *node = &thread->tree->nodes[id];
        if (id != NODE_ROOT) {
            put_number(out, id - node->parent);
            put_number(out, node->function);
        }
        put_number(out, node->calls);
        put_weight(out, node->self);
        put_weight(out, node->idle);
        put_weight(out, node->preempted);
    }
    uint32_t count = 0;
    const LineWeight *lines = thread_lines(thread, &count);
    put_number(out, count);
    for (uint32_t i = 0; i < count; i++) {
        put_number(out, lines[i].line);
        put_weight(out, lines[i].self);
        put_weight(out, lines[i].total);
    }
}

static void put_lines(GString *out, const GArray *lines)
{
    put_number(out, lines->len);
    for (LineId id = 0; id < lines->len; id++) {
        const CodeLine *line = &g_array_index(lines, CodeLine, id);
        put_number(out, line->function);
        put_text(out, line->file, id > 0 ? line[-1].file : NULL);
        put_number(out, line->number);
    }
}

static void put_costs(GString *out, const Profile *profile)
{
    put_text(out, profile->cost, NULL);
    put_text(out, profile->measure, NULL);
    put_number(out, profile->charges_callers);
    put_number(out, profile->totals->len);
    for (unsigned i = 0; i < profile->totals->len; i++) {
        const ProfileTotal *total = &g_array_index(profile->totals, ProfileTotal, i);
        put_text(out, total->name, NULL);
        put_number(out, total->unit);
        put_weight(out, total->value);
    }
}

GBytes *profile_pack(const Profile *profile)
{
    GString *out = g_string_new(MAGIC);
    put_number(out, VERSION);
    put_number(out, profile->unit);
    put_number(out, profile->min_time_ns);
    put_number(out, profile->lost_records);
    put_costs(out, profile);
    put_number(out, profile->warnings->len);
    for (unsigned i = 0; i < profile->warnings->len; i++) {
        put_text(out, profile->warnings->pdata[i], NULL);
    }
    put_number(out, profile->function_count);
    Function previous = {0};
    for (FunctionId id = 0; id < profile->function_count; id++) {
        const Function *function = &profile->functions[id];
        put_text(out, function->symbol, NULL);
        put_text(out, function->module, previous.module);
        put_number(out, function->address);
        put_text(out, function->file, previous.file);
        put_number(out, function->line);
        put_number(out, function->is_inlined);
        previous = *function;
    }
    put_lines(out, profile->lines);
    put_number(out, profile->threads->len);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        put_thread(out, profile->threads->pdata[i]);
    }
    return g_string_free_to_bytes(out);
}

/* After the first fault, `damaged` stays set and every read gives 0 or NULL. */
typedef struct {
    const char *at, *end;
    bool damaged, has_lines;
    Profile *profile;
    GArray *lines; /* of LineId, as stored: two files may have become one by losing their folders */
} Unpacker;

static bool require(Unpacker *in, bool condition)
{
    in->damaged |= !condition;
    return !in->damaged;
}

static uint64_t take_number(Unpacker *in, uint64_t most)
{
    uint64_t number = 0;
    for (unsigned shift = 0; require(in, shift < 64 && in->at < in->end); shift += 7) {
        uint8_t byte = (uint8_t)*in->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return require(in, number <= most) ? number : 0;
        }
    }
    return 0;
}

static const char *take_text(Unpacker *in, const char *previous)
{
    uint64_t code = take_number(in, UINT32_MAX);
    if (code < TEXT_LITERAL) {
        return code == TEXT_REPEATED ? previous : NULL;
    }
    size_t length = code - TEXT_LITERAL;
    if (!require(in, length <= (size_t)(in->end - in->at))) {
        return NULL;
    }
    g_autofree char *text = g_strndup(in->at, length);
    in->at += length;
    return profile_text(in->profile, text);
}

static const char *take_required_text(Unpacker *in)
{
    const char *text = take_text(in, NULL);
    require(in, text != NULL);
    return text != NULL ? text : "";
}

static double take_weight(Unpacker *in)
{
    uint64_t code = take_number(in, UINT64_MAX);
    if (code != 1) {
        return (double)(code >> 1);
    }
    uint64_t bits = take_number(in, UINT64_MAX);
    double weight = 0;
    memcpy(&weight, &bits, sizeof weight);
    return require(in, isfinite(weight) && weight >= 0) ? weight : 0;
}

static void take_costs(Unpacker *in)
{
    in->profile->cost = take_text(in, NULL);
    in->profile->measure = take_text(in, NULL);
    in->profile->charges_callers = take_number(in, 1);
    for (uint64_t left = take_number(in, UINT16_MAX); left > 0 && !in->damaged; left--) {
        const char *name = take_required_text(in);
        const ProfileUnit unit = take_number(in, PROFILE_UNIT_COUNT - 1);
        profile_add_total(in->profile, name, unit, take_weight(in));
    }
}

static void take_functions(Unpacker *in)
{
    uint64_t count = take_number(in, PROFILE_MAX_NODES);
    Function previous = {0};
    for (FunctionId id = 0; id < count && !in->damaged; id++) {
        const char *symbol = take_required_text(in);
        const char *module = take_text(in, previous.module);
        uint64_t address = take_number(in, UINT64_MAX);
        if (require(in, profile_intern_at(in->profile, symbol, module, address) == id)) {
            Function *function = &in->profile->functions[id];
            function->file = take_text(in, previous.file);
            function->line = take_number(in, UINT32_MAX);
            function->is_inlined = in->has_lines && take_number(in, 1);
            previous = *function;
        }
    }
}

static uint64_t take_line_count(Unpacker *in)
{
    return in->has_lines ? take_number(in, PROFILE_MAX_NODES) : 0;
}

static void take_lines(Unpacker *in)
{
    const char *file = NULL;
    for (uint64_t left = take_line_count(in); left > 0 && !in->damaged; left--) {
        const FunctionId function = take_number(in, UINT32_MAX);
        file = take_text(in, file);
        const uint32_t number = take_number(in, UINT32_MAX);
        if (require(in, function < in->profile->function_count)) {
            const LineId line = profile_line(in->profile, function, file, number);
            g_array_append_val(in->lines, line);
        }
    }
}

static void take_line_weights(Unpacker *in, ProfileThread *thread)
{
    for (uint64_t left = take_line_count(in); left > 0 && !in->damaged; left--) {
        const uint64_t line = take_number(in, UINT32_MAX);
        const double self = take_weight(in);
        const double total = take_weight(in);
        if (require(in, line < in->lines->len)) {
            thread_weigh_line(thread, g_array_index(in->lines, LineId, line), self, total);
        }
    }
}

static void take_thread(Unpacker *in)
{
    uint32_t tid = take_number(in, UINT32_MAX);
    ProfileThread *thread = profile_thread(in->profile, tid, take_number(in, UINT32_MAX));
    thread->name = take_required_text(in);
    uint64_t count = take_number(in, PROFILE_MAX_NODES + 1);
    for (NodeId id = 0; id < count && !in->damaged; id++) {
        if (id != NODE_ROOT) {
            NodeId parent = id - take_number(in, id);
            FunctionId function = take_number(in, UINT32_MAX);
            if (!require(in, parent < id && function < in->profile->function_count) ||
                !require(in, call_tree_child(thread->tree, parent, function, NULL) == id)) {
                return;
            }
        }
        CallNode *node = &thread->tree->nodes[id];
        node->calls = take_number(in, INT64_MAX);
        node->self = take_weight(in);
        node->idle = take_weight(in);
        node->preempted = take_weight(in);
    }
    take_line_weights(in, thread);
}

static bool packed_recognize(Span start)
{
    return span_starts_with(start, MAGIC);
}

static Profile *unpack(Span content, GError **error)
{
    if (!packed_recognize(content)) {
        error_set(error, ERROR_INPUT, "the bytes are not a packed profile");
        return NULL;
    }
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_NS);
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(LineId));
    Unpacker in = {
        .at = content.start + MAGIC_LENGTH, .end = content.end, .profile = profile, .lines = lines};
    uint64_t version = take_number(&in, UINT32_MAX);
    if (version > VERSION) {
        error_set(error, ERROR_INPUT,
                  "the profile has version %u, and this perfctl reads version %d. Upgrade perfctl",
                  (unsigned)version, VERSION);
        return NULL;
    }
    in.has_lines = version > 2;
    profile->unit = take_number(&in, PROFILE_UNIT_COUNT - 1);
    profile->min_time_ns = take_number(&in, INT64_MAX);
    profile->lost_records = take_number(&in, INT64_MAX);
    if (version > 1) {
        take_costs(&in);
    }
    for (uint64_t left = take_number(&in, UINT16_MAX); left > 0 && !in.damaged; left--) {
        profile_warn(profile, "%s", take_required_text(&in));
    }
    take_functions(&in);
    take_lines(&in);
    for (uint64_t left = take_number(&in, PROFILE_MAX_NODES); left > 0 && !in.damaged; left--) {
        take_thread(&in);
    }
    if (!require(&in, in.at == in.end)) {
        error_set(error, ERROR_INPUT, "the profile is damaged or cut short at byte %td",
                  in.at - content.start);
        return NULL;
    }
    return g_steal_pointer(&profile);
}

static Profile *packed_read(InStream *input, const ProfileOptions *options, GError **error)
{
    Span content;
    g_autoptr(Profile) profile =
        format_read_whole(input, &content, error) ? unpack(content, error) : NULL;
    if (profile != NULL && profile->cost != NULL &&
        format_choose_cost(options, (const char *const[]){profile->cost, NULL}, 0, error) < 0) {
        return NULL;
    }
    return g_steal_pointer(&profile);
}

const ProfileFormat packed_format = {"perfctl's own profiles", true, packed_recognize, packed_read};

Profile *profile_unpack(GBytes *bytes, GError **error)
{
    size_t length = 0;
    const char *data = g_bytes_get_data(bytes, &length);
    g_autoptr(Profile) profile =
        unpack(length > 0 ? (Span){data, data + length} : span_of(""), error);
    return profile != NULL && profile_finish(profile, error) ? g_steal_pointer(&profile) : NULL;
}
