#include "logs/log_lines.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define MOST_STEPS 1000000

struct LogPattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    bool is_compiled, has_anchors;
    const char *subject;
    uint64_t failures;
};

static bool finds_anchor(const char *text)
{
    for (const char *at = text; (at = strpbrk(at, "^$")) != NULL; at++) {
        if (at == text || (at[-1] != '[' && at[-1] != '\\')) {
            return true;
        }
    }
    return false;
}

LogPattern *log_pattern_new(Arena *arena, const char *text, GError **error)
{
    int fault = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, PCRE2_NEVER_UTF,
                                     &fault, &offset, NULL);
    if (code == NULL) {
        PCRE2_UCHAR reason[200];
        pcre2_get_error_message(fault, reason, sizeof reason);
        error_set(error, ERROR_INPUT, "'%s' is no regular expression: %s, at character %zu", text,
                  (const char *)reason, offset);
        return NULL;
    }
    LogPattern *pattern = arena_array(arena, LogPattern, 1);
    *pattern = (LogPattern){
        .code = arena_keep(arena, code, (GDestroyNotify)pcre2_code_free),
        .match = pcre2_match_data_create_from_pattern(code, NULL),
        .limits = pcre2_match_context_create(NULL),
        .is_compiled = pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0,
        .has_anchors = finds_anchor(text),
    };
    arena_keep(arena, pattern->match, (GDestroyNotify)pcre2_match_data_free);
    arena_keep(arena, pattern->limits, (GDestroyNotify)pcre2_match_context_free);
    pcre2_set_match_limit(pattern->limits, MOST_STEPS);
    return pattern;
}

unsigned log_pattern_group_count(const LogPattern *pattern)
{
    return pcre2_get_ovector_count(pattern->match) - 1;
}

unsigned log_pattern_find_group(const LogPattern *pattern, const char *const *names)
{
    for (; *names != NULL; names++) {
        const int group = pcre2_substring_number_from_name(pattern->code, (PCRE2_SPTR)*names);
        if (group > 0) {
            return (unsigned)group;
        }
    }
    return 0;
}

bool log_pattern_has_anchors(const LogPattern *pattern)
{
    return pattern->has_anchors;
}

bool log_pattern_match(LogPattern *pattern, Span line, const char *from)
{
    pattern->subject = line.start;
    const int status = (pattern->is_compiled ? pcre2_jit_match : pcre2_match)(
        pattern->code, (PCRE2_SPTR)line.start, span_length(line), (PCRE2_SIZE)(from - line.start),
        0, pattern->match, pattern->limits);
    pattern->failures += status < 0 && status != PCRE2_ERROR_NOMATCH;
    return status > 0;
}

Span log_pattern_group(const LogPattern *pattern, unsigned group)
{
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(pattern->match) + 2 * (size_t)group;
    return ends[0] == PCRE2_UNSET || ends[0] > ends[1]
               ? (Span){pattern->subject, pattern->subject}
               : (Span){pattern->subject + ends[0], pattern->subject + ends[1]};
}

uint64_t log_pattern_failures(const LogPattern *pattern)
{
    return pattern->failures;
}
