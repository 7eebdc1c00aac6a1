#include "profile/analysis/summary.h"

#include "profile/analysis/catalog.h"

#include <math.h>
#include <string.h>

/* Shares disagree when they differ by all of these. */
#define DISAGREEING_GAP 0.05
#define DISAGREEING_RATIO 1.5
#define DISAGREEING_SIGMAS 3

#define ROW_NONE UINT32_MAX

static double sort_key(const FunctionSummary *function, SummaryOrder order)
{
    switch (order) {
    case SUMMARY_BY_TOTAL:
        return function->total;
    case SUMMARY_BY_CALLS:
        return (double)function->calls;
    case SUMMARY_BY_SAMPLES:
        return shares_best(&function->share);
    default:
        return function->self;
    }
}

static int descending(double a, double b)
{
    return (a < b) - (a > b);
}

static int compare_functions(gconstpointer left, gconstpointer right, gpointer order)
{
    const FunctionSummary *a = *(const FunctionSummary *const *)left;
    const FunctionSummary *b = *(const FunctionSummary *const *)right;
    int sign = descending(sort_key(a, GPOINTER_TO_INT(order)), sort_key(b, GPOINTER_TO_INT(order)));
    sign = sign != 0 ? sign : descending(a->self, b->self);
    sign = sign != 0 ? sign : descending(a->total, b->total);
    return sign != 0 ? sign : strcmp(a->name, b->name);
}

static int compare_categories(gconstpointer left, gconstpointer right, gpointer order)
{
    const CategorySummary *a = *(const CategorySummary *const *)left;
    const CategorySummary *b = *(const CategorySummary *const *)right;
    int sign = GPOINTER_TO_INT(order) == SUMMARY_BY_SAMPLES
                   ? descending(shares_best(&a->share), shares_best(&b->share))
                   : 0;
    sign = sign != 0 ? sign : descending(a->self, b->self);
    return sign != 0 ? sign : strcmp(a->name, b->name);
}

typedef struct {
    FunctionSummary public;
    double sampled, library;
    double comparable;     /* sampled, with callees that the trace does not show */
    double hottest;        /* the self weight of `public.function` */
    GHashTable *libraries; /* a library callee's name to its samples, a double * */
    GHashTable *elsewhere; /* likewise, for a category other than its own */
} Row;

typedef struct {
    CategorySummary public;
    double comparable;
} Category;

typedef struct {
    const Catalog *catalog;
    Summary *summary;
    Row **rows;
    double sampled;     /* in all */
    double sample_size; /* the weight of one sample */
} Tally;

static void row_show(const Catalog *catalog, Row *row, uint32_t entry)
{
    const Function *function = catalog->functions[entry];
    bool is_merged = catalog->options.naming == NAMING_NORMALIZED;
    row->public.name = is_merged ? function->normalized : function->name;
    row->public.function = function;
    row->public.category = catalog->categories[entry];
}

static Row *row_at(Tally *tally, uint32_t number)
{
    if (tally->rows[number] == NULL) {
        tally->rows[number] = arena_array(tally->summary->arena, Row, 1);
        row_show(tally->catalog, tally->rows[number], number);
        g_ptr_array_add(tally->summary->functions, tally->rows[number]);
    }
    return tally->rows[number];
}

static void add_self(Tally *tally, FunctionId function, double self, double *selves)
{
    Row *row = row_at(tally, tally->catalog->rows[function]);
    row->public.self += self;
    selves[function] += self;
    if (selves[function] >= row->hottest) {
        row->hottest = selves[function];
        row_show(tally->catalog, row, function);
    }
}

/* For each node, the one that is charged its self weight: itself, or else its nearest caller that
 * is not library code. */
static NodeId *find_owners(const Profile *profile, const CallTree *tree)
{
    NodeId *owners = g_new0(NodeId, tree->count);
    g_autofree NodeId *nearest = g_new0(NodeId, tree->count);
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        bool is_library = function_is_library(&profile->functions[node->function]);
        nearest[id] = is_library ? nearest[node->parent] : id;
        owners[id] = nearest[id] != NODE_ROOT ? nearest[id] : id;
    }
    return owners;
}

/* By symbol, only a function's own recursion counts once, as in uftrace's reports. Otherwise a
 * call from one of a row's functions to another, as to a clone, does too. */
static void add_tree(Tally *tally, const CallTree *tree, uint32_t *open, double *selves)
{
    const Catalog *catalog = tally->catalog;
    bool by_symbol = catalog->options.naming == NAMING_SYMBOL;
    g_autofree NodeId *owners =
        catalog->profile->charges_callers ? find_owners(catalog->profile, tree) : NULL;
    for (TreeWalk walk = {0}; tree_walk_next(&walk, tree);) {
        const CallNode *node = &tree->nodes[walk.node];
        uint32_t *depth = &open[by_symbol ? node->function : catalog->rows[node->function]];
        if (walk.leaving) {
            --*depth;
            continue;
        }
        Row *row = row_at(tally, catalog->rows[node->function]);
        row->public.total += (*depth)++ == 0 ? node->total : 0;
        row->public.calls += node->calls;
        row->public.idle += node->idle;
        row->public.preempted += node->preempted;
        FunctionId owner =
            owners != NULL ? tree->nodes[owners[walk.node]].function : node->function;
        add_self(tally, owner, node->self, selves);
    }
}

static void add_threads(Tally *tally, const GPtrArray *threads)
{
    g_autofree uint32_t *open = g_new0(uint32_t, tally->catalog->count);
    g_autofree double *selves = g_new0(double, tally->catalog->count);
    for (unsigned i = 0; i < threads->len; i++) {
        const ProfileThread *thread = threads->pdata[i];
        tally->summary->active += thread->active;
        tally->summary->idle += thread->idle;
        tally->summary->preempted += thread->preempted;
        add_tree(tally, thread->tree, open, selves);
    }
}

/* Returns the sum so far. Makes the table if it is NULL. */
static double *add_by_name(Arena *arena, GHashTable **sums, const char *name, double weight)
{
    *sums = *sums ?: arena_table(arena, g_str_hash, g_str_equal);
    double *sum = g_hash_table_lookup(*sums, name);
    if (sum == NULL) {
        g_hash_table_insert(*sums, (gpointer)name, sum = arena_array(arena, double, 1));
    }
    *sum += weight;
    return sum;
}

static void charge_library(Arena *arena, Row *row, const char *callee, double weight)
{
    const double *sum = add_by_name(arena, &row->libraries, callee, weight);
    row->library += weight;
    const char *best = row->public.library_callee;
    if (best == NULL || *sum > *(double *)g_hash_table_lookup(row->libraries, best)) {
        row->public.library_callee = callee;
    }
}

/* Where the samples of a node go. */
typedef struct {
    uint32_t owner;       /* the nearest row that is traced or the user's */
    uint32_t traced;      /* the nearest traced row */
    const char *callee;   /* the library function that the owner called, if this is inside one */
    const char *category; /* that the samples count in, if not the owner's */
} Charge;

static Charge charge_for(const Catalog *catalog, FunctionId function, Charge caller)
{
    uint32_t row = catalog_sampled_row(catalog, function);
    if (catalog_is_traced(catalog, row)) {
        return (Charge){.owner = row, .traced = row};
    }
    if (catalog->is_helper[row] && caller.owner != ROW_NONE) {
        return (Charge){caller.owner, caller.traced, NULL,
                        caller.callee == NULL ? caller.category : NULL};
    }
    if (!function_is_library(catalog->functions[row])) {
        const bool is_part = catalog->functions[row]->is_inlined && caller.traced != ROW_NONE;
        return (Charge){row, caller.traced, NULL,
                        is_part ? catalog->categories[caller.traced] : NULL};
    }
    const char *callee =
        caller.callee != NULL ? caller.callee : catalog->functions[row]->normalized;
    return (Charge){caller.owner, caller.traced, callee, catalog->causes[row] ?: caller.category};
}

static void add_samples(Tally *tally, const CallTree *tree)
{
    g_autofree Charge *charges = g_new(Charge, tree->count);
    charges[NODE_ROOT] = (Charge){.owner = ROW_NONE, .traced = ROW_NONE};
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        Charge charge = charges[id] =
            charge_for(tally->catalog, node->function, charges[node->parent]);
        if (node->self <= 0) {
            continue;
        }
        tally->sampled += node->self;
        tally->sample_size = MIN(tally->sample_size, node->self);
        if (charge.owner == ROW_NONE) {
            row_at(tally, catalog_sampled_row(tally->catalog, node->function))->sampled +=
                node->self;
            continue;
        }
        Row *owner = row_at(tally, charge.owner);
        owner->sampled += node->self;
        if (charge.callee != NULL) {
            charge_library(tally->summary->arena, owner, charge.callee, node->self);
        }
        if (charge.category != NULL) {
            add_by_name(tally->summary->arena, &owner->elsewhere, charge.category, node->self);
        }
        if (charge.traced != ROW_NONE) {
            row_at(tally, charge.traced)->comparable += node->self;
        }
    }
}

static bool differ(const Tally *tally, double traced, double sampled)
{
    double gap = fabs(traced - sampled);
    double middle = (traced + sampled) / 2;
    double sigma = sqrt(middle * (1 - middle) * tally->sample_size / tally->sampled);
    return gap >= DISAGREEING_GAP && gap >= DISAGREEING_SIGMAS * sigma &&
           MAX(traced, sampled) >= DISAGREEING_RATIO * MIN(traced, sampled);
}

static void judge(const Tally *tally, Shares *share, double comparable)
{
    share->disagree = tally->summary->has_samples && differ(tally, share->traced, share->sampled) &&
                      differ(tally, share->traced, comparable / tally->sampled);
}

static void set_shares(const Tally *tally)
{
    const Summary *summary = tally->summary;
    for (unsigned i = 0; i < summary->functions->len; i++) {
        Row *row = summary->functions->pdata[i];
        row->public.share.traced = summary->active > 0 ? row->public.self / summary->active : 0;
        row->public.share.sampled = summary->has_samples ? row->sampled / tally->sampled : NAN;
        row->public.library_share = summary->has_samples ? row->library / tally->sampled : 0;
        judge(tally, &row->public.share, row->comparable);
    }
}

double shares_best(const Shares *shares)
{
    return isnan(shares->sampled) ? shares->traced : shares->sampled;
}

static Category *category_with(Summary *summary, GHashTable *by_name, const char *name, Row *row)
{
    Category *category = g_hash_table_lookup(by_name, name);
    if (category == NULL) {
        category = arena_array(summary->arena, Category, 1);
        category->public.name = name;
        category->public.functions = arena_list(summary->arena);
        g_hash_table_insert(by_name, (gpointer)name, category);
        g_ptr_array_add(summary->categories, category);
    }
    GPtrArray *functions = category->public.functions;
    if (functions->len == 0 || functions->pdata[functions->len - 1] != row) {
        g_ptr_array_add(functions, row);
    }
    return category;
}

/* Returns how many of the row's samples count in other categories. The user's keep all of theirs.
 */
static double add_elsewhere(const Tally *tally, GHashTable *by_name, Row *row)
{
    if (row->elsewhere == NULL ||
        user_category(tally->catalog->options.categories, row->public.function) != NULL) {
        return 0;
    }
    double moved = 0;
    GHashTableIter sums;
    g_hash_table_iter_init(&sums, row->elsewhere);
    for (gpointer name, sum; g_hash_table_iter_next(&sums, &name, &sum);) {
        category_with(tally->summary, by_name, name, row)->public.share.sampled +=
            *(double *)sum / tally->sampled;
        moved += *(double *)sum;
    }
    return moved;
}

/* The functions are in the order that their categories' lists are to have. */
static void add_categories(const Tally *tally)
{
    Summary *summary = tally->summary;
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < summary->functions->len; i++) {
        Row *row = summary->functions->pdata[i];
        const double sampled = row->sampled - add_elsewhere(tally, by_name, row);
        if (row->public.self <= 0 && sampled < tally->sample_size / 2) {
            continue;
        }
        Category *category = category_with(summary, by_name, row->public.category, row);
        category->public.self += row->public.self;
        category->public.share.traced += row->public.share.traced;
        category->public.share.sampled += summary->has_samples ? sampled / tally->sampled : NAN;
        category->comparable += row->comparable;
    }
    for (unsigned i = 0; i < summary->categories->len; i++) {
        Category *category = summary->categories->pdata[i];
        judge(tally, &category->public.share, category->comparable);
    }
}

/* Takes `arena`. */
static Summary *summarize(Arena *arena, const Catalog *catalog, const GPtrArray *threads)
{
    Summary *summary = arena_value(arena, Summary, {.arena = arena, .catalog = catalog});
    summary->functions = arena_list(arena);
    summary->categories = arena_list(arena);
    g_autofree Row **rows = g_new0(Row *, catalog->count);
    Tally tally = {.catalog = catalog, .summary = summary, .rows = rows, .sample_size = INFINITY};
    add_threads(&tally, threads);
    g_autoptr(GPtrArray) sampled = catalog_sampled_threads(catalog, threads);
    for (unsigned i = 0; i < sampled->len; i++) {
        add_samples(&tally, ((const ProfileThread *)sampled->pdata[i])->tree);
    }
    summary->has_samples = tally.sampled > 0;
    set_shares(&tally);

    SummaryOrder order = catalog->options.order;
    SummaryOrder heat = order == SUMMARY_BY_SAMPLES ? order : SUMMARY_BY_SELF;
    g_ptr_array_sort_with_data(summary->functions, compare_functions, GINT_TO_POINTER(heat));
    add_categories(&tally);
    g_ptr_array_sort_with_data(summary->categories, compare_categories, GINT_TO_POINTER(heat));
    if (order != heat) {
        g_ptr_array_sort_with_data(summary->functions, compare_functions, GINT_TO_POINTER(order));
    }
    return summary;
}

Summary *summary_new(const Profile *profile, const GPtrArray *threads,
                     const SummaryOptions *options)
{
    Arena *arena = arena_new();
    return summarize(arena, catalog_new(arena, profile, options ?: &(SummaryOptions){0}), threads);
}

Summary *summary_new_like(const Summary *other, const GPtrArray *threads)
{
    return summarize(arena_new(), other->catalog, threads);
}

void summary_free(Summary *summary)
{
    if (summary != NULL) {
        arena_free(summary->arena);
    }
}
