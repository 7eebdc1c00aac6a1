#include "profile/analysis/catalog.h"

#include "profile/analysis/ownership.h"
#include "profile/threads.h"

uint32_t catalog_sampled_row(const Catalog *catalog, FunctionId function)
{
    return catalog->rows[catalog->profile->function_count + function];
}

bool catalog_is_traced(const Catalog *catalog, uint32_t row)
{
    return row < catalog->profile->function_count;
}

/* Another build may have other clones, so samples match by normalized name where symbols differ. */
static void match_samples(Catalog *catalog)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_symbol = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t entry = 0; entry < catalog->count; entry++) {
        const Function *function = catalog->functions[entry];
        const uint32_t *same_name = g_hash_table_lookup(by_name, function->normalized);
        const uint32_t *same_symbol = g_hash_table_lookup(by_symbol, function->symbol);
        if (catalog_is_traced(catalog, entry)) {
            g_hash_table_insert(by_symbol, (gpointer)function->symbol, &catalog->rows[entry]);
        } else {
            const uint32_t *same = same_symbol != NULL ? same_symbol : same_name;
            catalog->rows[entry] = same != NULL ? *same : entry;
        }
        if (same_name == NULL) {
            g_hash_table_insert(by_name, (gpointer)function->normalized, &catalog->rows[entry]);
        }
    }
}

/* Adds each function's share of the whole profile. */
static void add_shares(const Profile *profile, double *shares)
{
    double active = 0;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        active += ((const ProfileThread *)profile->threads->pdata[i])->active;
    }
    for (unsigned i = 0; i < profile->threads->len && active > 0; i++) {
        const CallTree *tree = ((const ProfileThread *)profile->threads->pdata[i])->tree;
        for (NodeId id = 1; id < tree->count; id++) {
            shares[tree->nodes[id].function] += tree->nodes[id].self / active;
        }
    }
}

/* By row: 1 where the threads of a role run the function, 0 elsewhere. */
static uint8_t *rows_of_role(const Catalog *catalog, ThreadRole role)
{
    uint8_t *runs = g_new0(uint8_t, catalog->count);
    for (unsigned i = 0; i < catalog->profile->threads->len; i++) {
        const ProfileThread *thread = catalog->profile->threads->pdata[i];
        for (NodeId id = 1; thread->role == role && id < thread->tree->count; id++) {
            runs[catalog->rows[thread->tree->nodes[id].function]] = 1;
        }
    }
    return runs;
}

/* The two runs have other tids, and samples show no waiting, so threads are matched by how much of
 * their stacks a role's threads have too. */
static void match_threads(Arena *arena, Catalog *catalog)
{
    const GPtrArray *threads = catalog->options.samples->threads;
    catalog->sampled_roles = arena_array(arena, unsigned, threads->len);
    g_autofree double *best = g_new0(double, threads->len);
    for (ThreadRole role = 0; role < ROLE_COUNT; role++) {
        g_autofree uint8_t *runs = rows_of_role(catalog, role);
        for (unsigned i = 0; i < threads->len; i++) {
            const ProfileThread *thread = threads->pdata[i];
            double score = 0;
            for (NodeId id = 1; id < thread->tree->count; id++) {
                const CallNode *node = &thread->tree->nodes[id];
                score += node->active * runs[catalog_sampled_row(catalog, node->function)];
            }
            if (score > best[i] || (score == best[i] && role == thread->role)) {
                best[i] = score;
                catalog->sampled_roles[i] = ROLE_BIT(role);
            }
        }
    }
    /* Samples that name no threads stand for all of them. */
    if (threads_main(catalog->options.samples)->tid == 0) {
        catalog->sampled_roles[0] = ROLE_BIT(ROLE_WORKER);
    }
}

GPtrArray *catalog_sampled_threads(const Catalog *catalog, const GPtrArray *threads)
{
    unsigned roles = 0;
    for (unsigned i = 0; i < threads->len; i++) {
        const ProfileThread *thread = threads->pdata[i];
        roles |= ROLE_BIT(thread->role) | (thread->works ? ROLE_BIT(ROLE_WORKER) : 0);
    }
    bool wants_all = threads->len == catalog->profile->threads->len;
    const Profile *samples = catalog->options.samples;
    GPtrArray *chosen = g_ptr_array_new();
    for (unsigned i = 0; samples != NULL && i < samples->threads->len; i++) {
        if (wants_all || (catalog->sampled_roles[i] & roles) != 0) {
            g_ptr_array_add(chosen, samples->threads->pdata[i]);
        }
    }
    return chosen;
}

static void find_helpers(Arena *arena, Catalog *catalog)
{
    g_autoptr(Arena) scratch = arena_new();
    const Ownership *ownership = ownership_new(scratch, catalog->options.samples, true);
    catalog->is_helper = arena_array(arena, bool, catalog->count + 1);
    for (FunctionId id = 0; id < ownership->function_count; id++) {
        catalog->is_helper[catalog_sampled_row(catalog, id)] |=
            ownership->is_helper[id] && ownership->functions[id]->is_inlined;
    }
}

Catalog *catalog_new(Arena *arena, const Profile *profile, const SummaryOptions *options)
{
    const Profile *samples = options->samples;
    uint32_t traced = profile->function_count;
    Catalog *catalog = arena_value(arena, Catalog, {.profile = profile, .options = *options});
    catalog->count = traced + (samples != NULL ? samples->function_count : 0);
    catalog->functions = arena_array(arena, const Function *, catalog->count);
    for (uint32_t entry = 0; entry < catalog->count; entry++) {
        bool is_sampled = samples != NULL && entry >= traced;
        catalog->functions[entry] =
            is_sampled ? &samples->functions[entry - traced] : &profile->functions[entry];
    }
    catalog->rows = profile_namesakes(profile, options->naming);
    catalog->rows = arena_keep(arena, g_renew(uint32_t, catalog->rows, catalog->count), g_free);
    g_autofree double *shares = g_new0(double, catalog->count);
    add_shares(profile, shares);
    if (samples != NULL) {
        match_samples(catalog);
        match_threads(arena, catalog);
        find_helpers(arena, catalog);
        add_shares(samples, shares + traced);
    }
    catalog->causes = arena_array(arena, const char *, catalog->count + 1);
    for (uint32_t entry = traced; entry < catalog->count; entry++) {
        const Function *function = catalog->functions[entry];
        catalog->causes[entry] = function_is_library(function) ? library_category(function) : NULL;
    }
    /* Samples count where the trace has their function, if it does. */
    for (uint32_t entry = traced; entry < catalog->count; entry++) {
        double share = shares[entry];
        shares[entry] = 0;
        shares[catalog->rows[entry]] += share;
    }
    catalog->categories =
        categories_assign_each(options->categories, catalog->functions, shares, catalog->count);
    arena_keep(arena, catalog->categories, (GDestroyNotify)g_strfreev);
    return catalog;
}
