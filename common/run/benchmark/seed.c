#include "run/benchmark/seed.h"

#include <string.h>

#define PLACEHOLDER_PATTERN "(?<!\\$)\\{seed\\}"

enum {
    LEAST_SEED = 1000000000,
};

uint32_t seed_draw(void)
{
    /* A new generator starts from the kernel's entropy, so earlier seeds tell nothing. */
    g_autoptr(GRand) random = g_rand_new();
    return (uint32_t)g_rand_int_range(random, LEAST_SEED, INT32_MAX);
}

uint32_t seed_derive(uint64_t number)
{
    return LEAST_SEED + (uint32_t)(number % (INT32_MAX - LEAST_SEED));
}

bool seed_is_mentioned(const char *text)
{
    return text != NULL &&
           g_regex_match_simple(PLACEHOLDER_PATTERN "|" SEED_VARIABLE, text, G_REGEX_RAW, 0);
}

char *seed_fill(uint32_t seed, const char *text)
{
    if (seed == 0 || strstr(text, "{seed}") == NULL) {
        return g_strdup(text);
    }
    g_autoptr(GRegex) placeholder = g_regex_new(PLACEHOLDER_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autofree char *number = g_strdup_printf("%u", seed);
    return g_regex_replace_literal(placeholder, text, -1, 0, number, 0, NULL);
}

GStrv seed_fill_environment(uint32_t seed, char *const *env)
{
    GStrv filled = g_new0(char *, g_strv_length((char **)env) + 1);
    for (size_t i = 0; env[i] != NULL; i++) {
        filled[i] = seed_fill(seed, env[i]);
    }
    g_autofree char *number = g_strdup_printf("%u", seed);
    return seed != 0 ? g_environ_setenv(filled, SEED_VARIABLE, number, true) : filled;
}
