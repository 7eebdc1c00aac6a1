/* The topics of Show that are answered in Markdown: a brief, and questions about the best commit's
 * profile and the project's past. */
#include "dispatch/requests/requests.h"

#include "dispatch/steps/turn.h"
#include "dispatch/vault.h"
#include "profile/names.h"
#include "project/patch/protect.h"
#include "project/proposer/excerpt.h"
#include "report/analysis/analysis.h"
#include "report/brief/brief.h"
#include "report/row.h"
#include "store/documents.h"
#include "store/fleet/results.h"

#include <inttypes.h>

enum {
    MOST_FUNCTIONS = 10,
    HOTTEST_WITHOUT_LEAD = 3,
    CALLERS_FOR_A_LIBRARY = 2,
    CALLERS_AT_A_FORK = 3,
    CALLEES_SHOWN = 3,
    MOST_HOPS = 8,
    DEFAULT_TOP = 25,
};

static const double LEAST_NEIGHBOR_SHARE = 0.02;

typedef struct {
    const Pb__Show *request;
    Turn turn; /* of no step; it gives the mirror and the survey */
    const json_t *document;
    const Mirror *mirror;
    const Survey *survey; /* NULL without a profile */
    GPtrArray *functions; /* of BriefFunction * */
    SourceFiles *files;   /* of the commit that was profiled, like the next */
    const char *remarks;
} Briefing;

static const Neighbors *neighbors_in(Arena *arena, const Profile *profile, const char *name)
{
    if (profile == NULL) {
        return NULL;
    }
    g_autoptr(GPtrArray) threads = threads_all(profile);
    return arena_keep(arena, neighbors_new(profile, threads, name, NULL),
                      (GDestroyNotify)neighbors_free);
}

/* The function of exactly that name, or else the hottest that it stands for. */
static const FunctionSummary *cost_of(const Summary *summary, const char *name)
{
    const FunctionSummary *found = NULL;
    for (guint i = 0; i < summary->functions->len; i++) {
        const FunctionSummary *function = summary->functions->pdata[i];
        if (g_str_equal(function->name, name)) {
            return function;
        }
        found = found == NULL && name_matches(name, function->name) ? function : found;
    }
    return found;
}

static void find_source(const Briefing *briefing, BriefFunction *function)
{
    const Pb__Config *config = briefing->turn.setup->config;
    const Function *known = function->cost != NULL ? function->cost->function : NULL;
    const ExcerptQuery query = {
        .commit = json_get_text(json_object_get(briefing->document, "session"), "best_commit"),
        .folder = config->folder,
        .name = function->name,
        .file = known != NULL ? known->file : NULL,
        .line = known != NULL ? known->line : 0,
    };
    const Excerpt *excerpt = excerpt_find(briefing->turn.arena, briefing->mirror, &query);
    if (excerpt != NULL) {
        function->path = excerpt->path;
        function->first_line = excerpt->first_line;
        function->last_line = excerpt->last_line;
        function->source = excerpt->text;
        function->imports = excerpt->imports;
        function->is_protected =
            !protect_check(briefing->mirror, config, ARGV(excerpt->path), NULL);
    }
}

static BriefFunction *look_up(const Briefing *briefing, const char *name)
{
    Arena *arena = briefing->turn.arena;
    const Survey *survey = briefing->survey;
    BriefFunction *function = arena_value(arena, BriefFunction, {.name = name});
    if (survey != NULL) {
        function->cost = cost_of(survey->summary, name);
        function->name = function->cost != NULL ? function->cost->name : name;
        function->traced = neighbors_in(arena, survey->traced, function->name);
        function->sampled = neighbors_in(arena, survey->samples, function->name);
    }
    find_source(briefing, function);
    return function;
}

static bool add_function(const Briefing *briefing, BriefFunction *function)
{
    for (guint i = 0; i < briefing->functions->len; i++) {
        const BriefFunction *other = briefing->functions->pdata[i];
        if (g_str_equal(other->name, function->name)) {
            return false;
        }
    }
    if (briefing->functions->len < MOST_FUNCTIONS) {
        g_ptr_array_add(briefing->functions, function);
    }
    return true;
}

/* The one that spends most in it comes first. NULL past the last. */
static BriefFunction *caller_of(const Briefing *briefing, const BriefFunction *function,
                                guint index)
{
    const Neighbors *neighbors = function->traced != NULL ? function->traced : function->sampled;
    return neighbors != NULL && index < neighbors->callers->len
               ? look_up(briefing,
                         g_array_index(neighbors->callers, GraphCost, index).function->normalized)
               : NULL;
}

/* Goes up through libraries to the project's own code. */
static void add_callers(const Briefing *briefing, const BriefFunction *target, guint count)
{
    for (guint i = 0; i < count; i++) {
        BriefFunction *caller = caller_of(briefing, target, i);
        for (unsigned hops = 0; caller && caller->source == NULL && hops < MOST_HOPS; hops++) {
            caller = caller_of(briefing, caller, 0);
        }
        if (caller != NULL && caller->source != NULL) {
            caller->reached_from = target->name;
            add_function(briefing, caller);
        }
    }
}

/* A patch cannot change a library's function, only the project's that lead to it. */
static void add_target(const Briefing *briefing, const char *name)
{
    BriefFunction *function = look_up(briefing, name);
    if (add_function(briefing, function) && function->source == NULL) {
        add_callers(briefing, function, CALLERS_FOR_A_LIBRARY);
    }
}

static Brief brief_of(const Briefing *briefing)
{
    const Survey *survey = briefing->survey;
    const Pb__Config *config = briefing->turn.setup->config;
    Brief brief = {
        .document = briefing->document,
        .config = config,
        .protections = protect_list(briefing->turn.arena, briefing->mirror, config),
        .functions = briefing->functions,
        .summary = survey != NULL ? survey->summary : NULL,
        .trace = survey != NULL ? survey->traced : NULL,
        .min_time_ns = survey != NULL && survey->trace != NULL ? survey->trace->min_time_ns : 0,
    };
    const Profile *samples = survey != NULL ? survey->samples : NULL;
    brief.lines = samples != NULL
                      ? hot_lines_new(briefing->turn.arena, samples, NULL, NAMING_NORMALIZED)
                      : NULL;
    brief.files = briefing->files;
    brief.remarks = briefing->remarks;
    for (guint i = 0; samples != NULL && i < samples->threads->len; i++) {
        brief.sample_count += ((const ProfileThread *)samples->threads->pdata[i])->active;
    }
    return brief;
}

static void add_neighbors(const Briefing *briefing, const BriefFunction *target,
                          const GArray *costs, double sample_count, guint until)
{
    for (guint i = 0; i < costs->len && briefing->functions->len < MIN(until, MOST_FUNCTIONS);
         i++) {
        const GraphCost *cost = &g_array_index(costs, GraphCost, i);
        if (cost->active < LEAST_NEIGHBOR_SHARE * sample_count ||
            function_is_library(cost->function)) {
            continue;
        }
        BriefFunction *neighbor = look_up(briefing, cost->function->normalized);
        if (neighbor->source != NULL) {
            neighbor->reached_from = target->name;
            neighbor->is_callee = costs == target->sampled->callees;
            add_function(briefing, neighbor);
        }
    }
}

static double active_of(const GArray *costs, guint index)
{
    return index < costs->len ? g_array_index(costs, GraphCost, index).active : 0;
}

/* What a helper costs is decided above its wrappers, where the ways to it part. A wrapper spends
 * most of its time in the target. */
static void add_callers_at_fork(const Briefing *briefing, const BriefFunction *target,
                                double sample_count)
{
    const Neighbors *at = briefing->survey != NULL ? target->sampled : NULL;
    for (unsigned hops = 0; at != NULL && at->callers->len > 0 && hops < MOST_HOPS &&
                            active_of(at->matches, 0) < 2 * active_of(target->sampled->matches, 0);
         hops++) {
        if (active_of(at->callers, 1) >= LEAST_NEIGHBOR_SHARE * sample_count) {
            add_neighbors(briefing, target, at->callers, sample_count,
                          briefing->functions->len + CALLERS_AT_A_FORK);
            return;
        }
        at = neighbors_in(briefing->turn.arena, briefing->survey->samples,
                          g_array_index(at->callers, GraphCost, 0).function->normalized);
    }
}

/* A target's time may lie in what it calls. The first targets' callees come first. */
static void add_callees(const Briefing *briefing, guint target_count, double sample_count)
{
    const guint until = briefing->functions->len + CALLEES_SHOWN;
    for (guint i = 0; i < target_count; i++) {
        const BriefFunction *target = briefing->functions->pdata[i];
        if (target->sampled != NULL && target->source != NULL) {
            add_neighbors(briefing, target, target->sampled->callees, sample_count, until);
        }
    }
}

static const GPtrArray *find_types(const Briefing *briefing)
{
    Arena *arena = briefing->turn.arena;
    GString *code = arena_string(arena);
    const char *near = NULL;
    for (guint i = 0; i < briefing->functions->len; i++) {
        const BriefFunction *function = briefing->functions->pdata[i];
        g_string_append(code, function->source ?: "");
        near = near ?: function->path;
    }
    const char *commit =
        json_get_text(json_object_get(briefing->document, "session"), "best_commit");
    const GPtrArray *found =
        near != NULL ? excerpt_find_types(arena, briefing->mirror, commit, code->str, near) : NULL;
    GPtrArray *types = arena_list(arena);
    for (guint i = 0; found != NULL && i < found->len; i++) {
        const Excerpt *type = found->pdata[i];
        g_ptr_array_add(types,
                        arena_value(arena, BriefType,
                                    {type->path, type->first_line, type->last_line, type->text}));
    }
    return types;
}

/* A brief can do without it. */
static const Summary *summary_of_trial(const Briefing *briefing, const char *side)
{
    const json_t *number = json_object_get(json_object_get(briefing->document, "trial"), side);
    const Revision revision = {.number = (int)json_integer_value(number)};
    const Survey *survey = number != NULL ? turn_survey(&briefing->turn, &revision, NULL) : NULL;
    return survey != NULL ? survey->summary : NULL;
}

static bool write_brief(const Briefing *briefing, GString *out, GError **error)
{
    const json_t *subject = json_object_get(briefing->document, "subject");
    if (briefing->request->number != 0 && !json_is_object(subject)) {
        return error_set(error, ERROR_INPUT,
                         "there is no hypothesis %" PRIu64 "; see `perfctl hypothesis list %s`",
                         briefing->request->number, briefing->request->session);
    }
    const json_t *targets = json_object_get(subject, "targets");
    for (size_t i = 0; i < MIN(json_array_size(targets), MOST_FUNCTIONS); i++) {
        add_target(briefing, json_string_value(json_array_get(targets, i)));
    }
    const GPtrArray *hottest = briefing->survey && json_array_size(targets) == 0
                                   ? briefing->survey->summary->functions
                                   : NULL;
    for (guint i = 0; hottest != NULL && i < MIN(hottest->len, HOTTEST_WITHOUT_LEAD); i++) {
        add_target(briefing, ((const FunctionSummary *)hottest->pdata[i])->name);
    }
    const guint target_count = briefing->functions->len;
    Brief brief = brief_of(briefing);
    if (target_count > 0) {
        add_callers(briefing, briefing->functions->pdata[0], 1);
        add_callers_at_fork(briefing, briefing->functions->pdata[0], brief.sample_count);
    }
    add_callees(briefing, target_count, brief.sample_count);
    brief.before = summary_of_trial(briefing, "before");
    brief.after = summary_of_trial(briefing, "after");
    brief.types = find_types(briefing);
    brief_write(&brief, out);
    return true;
}

static bool write_function(const Briefing *briefing, GString *out, GError **error)
{
    const char *name = briefing->request->function;
    add_target(briefing, name);
    const BriefFunction *function = briefing->functions->pdata[0];
    if (function->source == NULL && function->cost == NULL && function->sampled == NULL) {
        g_autoptr(GPtrArray) threads = threads_all(briefing->survey->tabled);
        g_autoptr(Neighbors) found = neighbors_new(briefing->survey->tabled, threads, name, error);
        if (found == NULL) {
            return false;
        }
    }
    const Brief brief = brief_of(briefing);
    brief_write_functions(&brief, out);
    return true;
}

static bool write_analysis(const Briefing *briefing, GString *out, GError **error)
{
    const Pb__Show *request = briefing->request;
    if (briefing->survey == NULL) {
        return error_set(error, ERROR_INPUT,
                         row_flag(briefing->document, "profile_is_pending")
                             ? "session %s has no profile yet: it is pending. Ask again once "
                               "`perfctl status %s` lists leads"
                             : "session %s has no profile; `perfctl report %s` says why",
                         request->session, request->session);
    }
    if (request->function != NULL) {
        return write_function(briefing, out, error);
    }
    const Analysis analysis = {
        .profile = briefing->survey->tabled,
        .summary = briefing->survey->options,
        .grouping = GROUP_ALL,
        .top = request->number != 0 ? request->number : DEFAULT_TOP,
        .transactions = (double)briefing->turn.setup->config->benchmark->trace_transactions,
        .files = briefing->files,
        .style = ANALYSIS_MARKDOWN,
    };
    (request->topic == PB__SHOW__TOPIC__PROFILE ? analysis_write : analysis_write_graph)(&analysis,
                                                                                         out);
    return true;
}

static bool read_rows(Briefing *briefing, GError **error)
{
    const Pb__Show *request = briefing->request;
    Arena *arena = briefing->turn.arena;
    g_autoptr(Txn) txn = turn_read(&briefing->turn);
    briefing->turn.setup = sessions_setup(txn, arena, request->session);
    const char *text = documents_brief(
        txn, arena, request->session,
        request->topic == PB__SHOW__TOPIC__BRIEF ? request->number : 0, request->assignment);
    if (!txn_commit(txn, error)) {
        return false;
    }
    briefing->document = arena_keep(arena, json_loads(text, 0, NULL), (GDestroyNotify)json_decref);
    return briefing->document != NULL ||
           error_set(error, ERROR_FAILED, "the database gave faulty JSON for a brief");
}

/* A brief can do without them. */
static const char *load_remarks(const Turn *turn, int revision)
{
    g_autoptr(Txn) txn = turn_read(turn);
    const Pb__TaskResult *result = results_find(txn, turn->arena, turn->session->id, revision,
                                                PURPOSE_TRACE_BUILD, MAIN_WORKLOAD);
    const bool has_any = txn_commit(txn, NULL) && result != NULL && result->build != NULL &&
                         result->build->remarks != NULL;
    g_autoptr(GBytes) text =
        has_any
            ? blob_store_get_bytes(turn->services->blobs, result->build->remarks, G_MAXINT32, NULL)
            : NULL;
    return text != NULL
               ? arena_keep(turn->arena,
                            g_strndup(g_bytes_get_data(text, NULL), g_bytes_get_size(text)), g_free)
               : NULL;
}

static bool open_code_and_profile(Briefing *briefing, GError **error)
{
    const json_t *traced = json_object_get(briefing->document, "traced_revision");
    briefing->mirror = turn_mirror(&briefing->turn, error);
    if (briefing->mirror == NULL || !json_is_integer(traced)) {
        return briefing->mirror != NULL;
    }
    Arena *arena = briefing->turn.arena;
    CommitFiles *files =
        arena_value(arena, CommitFiles,
                    {briefing->mirror, row_text(briefing->document, "profiled_commit"),
                     briefing->turn.setup->config->folder});
    briefing->remarks = load_remarks(&briefing->turn, (int)json_integer_value(traced));
    briefing->files = source_files_new(arena, commit_files_read, files);
    const Revision revision = {.number = (int)json_integer_value(traced)};
    briefing->survey = turn_survey(&briefing->turn, &revision, error);
    return briefing->survey != NULL;
}

static bool write_topic(Briefing *briefing, GString *out, GError **error)
{
    const Pb__Show *request = briefing->request;
    if (request->topic == PB__SHOW__TOPIC__ATTEMPTS) {
        brief_write_attempts(json_object_get(briefing->document, "attempts"), request->function,
                             out);
        return true;
    }
    return open_code_and_profile(briefing, error) &&
           (request->topic == PB__SHOW__TOPIC__BRIEF ? write_brief : write_analysis)(briefing, out,
                                                                                     error);
}

bool request_show_brief(Exchange *exchange, GError **error)
{
    const Pb__Show *request = exchange->request->show;
    g_autoptr(Session) session = session_new(request->session);
    Briefing briefing = {
        .request = request,
        .turn = {.services = exchange->services, .session = session, .arena = session->arena},
        .functions = arena_list(session->arena),
    };
    g_autoptr(GString) text = g_string_new(NULL);
    if (!read_rows(&briefing, error) || !write_topic(&briefing, text, error)) {
        return false;
    }
    g_autoptr(Secrets) secrets =
        vault_all_known(exchange->services, request->session, briefing.turn.setup->config);
    g_autofree char *markdown = secrets_mask(secrets, text->str + strspn(text->str, "\n"));
    json_t *answer = json_pack(
        "{sO sO? so}", "session",
        json_object_get(json_object_get(briefing.document, "session"), "session"), "number",
        json_object_get(json_object_get(briefing.document, "subject"), "number"), "markdown",
        json_text(markdown));
    return exchange_reply_json(exchange, answer);
}
