/* Before a trial: the race of a hypothesis's alternatives. Those are the other proposals for its
 * lead, or the choices of its search. A race accepts nothing: its winner gets an ordinary trial. */
#include "loop/search.h"
#include "loop/stages.h"

#include "base/text/units.h"
#include "stats/race.h"

#include <math.h>
#include <string.h>

enum {
    MOST_PAIRS = 24,
    MOST_PAIRS_IF_BRIEF = 12,
    MOST_TRIALS_OF_A_SEARCH = 3,
    STANDINGS_NAMED = 8,
    TASKS_PER_HOST = 8, /* at once, since the budget counts only between orders */
};

/* Two builds of equally good patches differ by this much through luck of layout. */
static const double TIE_OF_PATCHES = 0.02;

typedef struct {
    const Session *session;
    Hypothesis *first; /* whose turn it is */
    GArray *field;     /* of Entrant */
    GPtrArray *fit;    /* of Entrant: those that can race */
    Racer *racers;     /* one for each of those */
} Race;

static bool is_search(const Race *race)
{
    return race->first->search != NULL;
}

static Step step_for(const Race *race, StepKind kind, Hypothesis *hypothesis)
{
    Step step = {.kind = kind, .hypotheses = arena_list(race->session->arena)};
    g_ptr_array_add(step.hypotheses, hypothesis);
    return step;
}

static const char *name_of(const Race *race, const Entrant *entrant)
{
    return is_search(race)
               ? search_describe(race->session->arena, race->first->search, entrant->choice)
               : arena_printf(race->session->arena, "#%d", entrant->hypothesis->number);
}

/* Orders `step` together with `orders`, which may be STAGE_OVER so far, up to `per_host` tasks. */
static Step together(const Race *race, Step orders, const Entrant *entrant, Step step,
                     unsigned per_host)
{
    const guint ordered = orders.kind == STEP_ORDER ? 1 + (orders.also ? orders.also->len : 0) : 0;
    const bool is_full = ordered >= per_host * race->session->measure_hosts;
    if (step.kind != STEP_ORDER || is_full ||
        (orders.kind != STEP_ORDER && orders.kind != STEP_NONE)) {
        return orders.kind != STEP_NONE ? orders : step;
    }
    step.subject =
        arena_printf(race->session->arena, "#%d %s", entrant->hypothesis->number,
                     is_search(race) ? name_of(race, entrant) : entrant->hypothesis->title);
    return work_order_together(race->session, orders, step);
}

#define FOR_EACH_ENTRANT(entrant, field)                                                           \
    for (Entrant * (entrant) = (Entrant *)(field)->data;                                           \
         (entrant) < (Entrant *)(field)->data + (field)->len; (entrant)++)

/* One that cannot be applied is left to the ordinary step, which rejects it. */
static Step enter_rivals(Race *race)
{
    const GArray *hypotheses = race->session->hypotheses;
    race->field = arena_vector(race->session->arena, sizeof(Entrant));
    for (guint i = 0; i < hypotheses->len; i++) {
        Hypothesis *rival = &g_array_index(hypotheses, Hypothesis, i);
        if (rival->race != race->first->race || rival->status != HYPOTHESIS_PENDING) {
            continue;
        }
        if (rival->candidate == NULL) {
            Step step = step_for(race, STEP_APPLY, rival);
            step.ahead = !rival->applied_ahead;
            return step;
        }
        g_array_append_vals(race->field, &(Entrant){rival, .revision = rival->candidate}, 1);
    }
    return STAGE_OVER;
}

/* How many builds fit in what is left of the budget. Until one has shown what they take, one. */
static unsigned builds_per_host(const Race *race)
{
    double longest_ns = 0;
    FOR_EACH_ENTRANT (entrant, race->field) {
        if (entrant->refusal == NULL) {
            longest_ns = fmax(longest_ns, entrant->revision->work[PURPOSE_BUILD].busy_ns);
        }
    }
    const double left_ns = race->session->budget_left_ns;
    const double fitting = isinf(left_ns) ? INFINITY : longest_ns > 0 ? left_ns / longest_ns : 1;
    return (unsigned)CLAMP(fitting, 1, TASKS_PER_HOST);
}

static Step build_all(const Race *race)
{
    const unsigned per_host = builds_per_host(race);
    Step orders = STAGE_OVER;
    FOR_EACH_ENTRANT (entrant, race->field) {
        if (entrant->refusal == NULL) {
            orders = together(race, orders, entrant,
                              work_attempt(race->session, &entrant->revision->work[PURPOSE_BUILD]),
                              per_host);
        }
    }
    return orders;
}

static unsigned size_of(const Race *race, const Entrant *entrant)
{
    return is_search(race) ? search_count_moved(race->first->search, entrant->choice)
                           : entrant->revision->changed_lines;
}

static bool build_alike(const Revision *a, const Revision *b)
{
    return a->changes_run_files || b->changes_run_files
               ? g_strcmp0(a->experiment, b->experiment) == 0
               : g_strcmp0(a->work[PURPOSE_BUILD].identity, b->work[PURPOSE_BUILD].identity) == 0;
}

static void refuse(const Race *race, Entrant *entrant, Reason reason, const char *detail)
{
    entrant->reason = reason;
    entrant->refusal =
        arena_printf(race->session->arena, "%.*s", (int)strcspn(detail, "\n"), detail);
}

/* The cheap gates. */
static Step screen(const Race *race, Entrant *entrant)
{
    const Session *session = race->session;
    const Revision *revision = entrant->revision;
    const Work *build = &revision->work[PURPOSE_BUILD];
    const Work *runs = &revision->work[PURPOSE_RACE];
    if (runs->status == WORK_FAILED) {
        FIRST(work_attempt(session, runs));
        FIRST(work_trust_best(session, runs, name_of(race, entrant)));
    }
    if (build->status == WORK_FAILED || runs->status == WORK_FAILED) {
        const Work *failed = build->status == WORK_FAILED ? build : runs;
        refuse(race, entrant, work_failure_reason(failed), failed->detail);
    } else if (!revision->changes_run_files &&
               g_strcmp0(build->identity, session->best->work[PURPOSE_BUILD].identity) == 0) {
        refuse(race, entrant, REASON_SAME_BINARY, "It builds the same program as before.");
    }
    return STAGE_OVER;
}

/* Of those that build alike, the smallest stands for all, and else the first. */
static void refuse_duplicate(const Race *race, Entrant *entrant)
{
    FOR_EACH_ENTRANT (twin, race->field) {
        const bool is_before = size_of(race, twin) < size_of(race, entrant) + (twin < entrant);
        if (twin->refusal == NULL && is_before && build_alike(twin->revision, entrant->revision)) {
            refuse(race, entrant, REASON_DUPLICATE,
                   arena_printf(race->session->arena, "It builds the same program as %s.",
                                name_of(race, twin)));
            return;
        }
    }
}

static Step reject(const Race *race, const Entrant *entrant, const char *detail)
{
    Step step = step_for(race, STEP_DISMISS, entrant->hypothesis);
    step.reason = entrant->reason;
    step.detail = detail;
    return step;
}

/* A proposal that has failed gets its verdict at once, from the gates that it would meet. */
static Step find_fit(Race *race)
{
    FOR_EACH_ENTRANT (entrant, race->field) {
        if (entrant->refusal == NULL) {
            FIRST(screen(race, entrant));
        }
        if (entrant->refusal != NULL && !is_search(race)) {
            return step_for(race, STEP_RESUME_TRIAL, entrant->hypothesis);
        }
    }
    race->fit = arena_list(race->session->arena);
    FOR_EACH_ENTRANT (entrant, race->field) {
        if (entrant->refusal == NULL) {
            refuse_duplicate(race, entrant);
        }
        if (entrant->refusal == NULL) {
            g_ptr_array_add(race->fit, entrant);
        } else if (!is_search(race)) {
            return reject(race, entrant, entrant->refusal);
        }
    }
    return STAGE_OVER;
}

static RaceState judge(Race *race)
{
    const Decision *decision = &race->session->rules.decision;
    const unsigned most = race->first->first_look_pairs > 0 ? MOST_PAIRS_IF_BRIEF : MOST_PAIRS;
    const RaceTerms terms = {
        .min_gain = decision->min_gain,
        .tie = is_search(race) ? decision->min_gain : fmax(decision->min_gain, TIE_OF_PATCHES),
        .max_pairs = decision->rule == RULE_PAIRED ? MIN(most, decision->max_pairs) : 0,
    };
    race->racers = arena_array(race->session->arena, Racer, race->fit->len);
    for (guint i = 0; i < race->fit->len; i++) {
        const Entrant *entrant = race->fit->pdata[i];
        const GArray *pairs = entrant->revision->work[PURPOSE_RACE].pairs;
        race->racers[i] =
            (Racer){(const Pair *)pairs->data, pairs->len, .size = size_of(race, entrant)};
    }
    return race->fit->len > 0 ? race_judge(&terms, race->racers, race->fit->len) : (RaceState){0};
}

static Step order_round(const Race *race, unsigned pairs)
{
    Step orders = STAGE_OVER;
    unsigned left = 0;
    unsigned behind = 0;
    for (guint i = 0; i < race->fit->len; i++) {
        const Entrant *entrant = race->fit->pdata[i];
        const Racer *racer = &race->racers[i];
        left += racer->is_in;
        if (racer->is_in && racer->count < pairs) {
            Step step = work_more_pairs(race->session, &entrant->revision->work[PURPOSE_RACE],
                                        pairs - (unsigned)racer->count);
            behind++;
            step.plan.pooled =
                pool_may_share(race->session, &entrant->revision->work[PURPOSE_RACE]);
            orders = together(race, orders, entrant, step, TASKS_PER_HOST);
        }
    }
    orders.announcement = arena_printf(
        race->session->arena, "  %u of %u %s are in the race; measuring %u to %u pairs.", left,
        race->fit->len, is_search(race) ? "choices" : "proposals", behind, pairs);
    return orders;
}

static const char *figure_of(const Race *race, size_t index)
{
    return arena_printf(race->session->arena, "%s in %u pairs",
                        units_gain(100 * race->racers[index].gain).text,
                        race->racers[index].judged);
}

static int fastest_first(const void *a, const void *b)
{
    const double first = (*(const Racer *const *)a)->gain;
    const double second = (*(const Racer *const *)b)->gain;
    return (first < second) - (first > second);
}

/* "#3 +9.0% in 6 pairs; #2 +1.0% in 3 pairs", and then those that could not race. */
static const char *standings(const Race *race)
{
    Arena *arena = race->session->arena;
    GPtrArray *order = arena_list(arena);
    for (guint i = 0; i < race->fit->len; i++) {
        g_ptr_array_add(order, &race->racers[i]);
    }
    g_ptr_array_sort(order, fastest_first);
    GPtrArray *parts = arena_list(arena);
    for (guint i = 0; i < MIN(order->len, STANDINGS_NAMED); i++) {
        const size_t index = (size_t)((const Racer *)order->pdata[i] - race->racers);
        g_ptr_array_add(parts, arena_printf(arena, "%s: %s", name_of(race, race->fit->pdata[index]),
                                            figure_of(race, index)));
    }
    if (order->len > STANDINGS_NAMED) {
        g_ptr_array_add(parts, arena_printf(arena, "%u slower", order->len - STANDINGS_NAMED));
    }
    unsigned failures = 0;
    FOR_EACH_ENTRANT (entrant, race->field) {
        if (entrant->refusal != NULL && entrant->reason != REASON_SAME_BINARY &&
            entrant->reason != REASON_DUPLICATE && failures++ < STANDINGS_NAMED) {
            g_ptr_array_add(parts, arena_printf(arena, "%s: %s", name_of(race, entrant),
                                                reason_names[entrant->reason]));
        }
    }
    return arena_keep(arena, g_strjoinv("; ", (char **)parts->pdata), g_free);
}

/* The others wait for the winner's verdict, since they get their turn if a gate stops it. */
static Step crown(const Race *race, size_t winner)
{
    Arena *arena = race->session->arena;
    const Entrant *won = race->fit->pdata[winner];
    Step step = step_for(race, STEP_CROWN, won->hypothesis);
    step.note = arena_printf(arena, "%s won a race, and is measured afresh. %s.",
                             name_of(race, won), standings(race));
    step.losses = arena_list(arena);
    for (guint i = 0; i < race->fit->len; i++) {
        const bool is_equal = race->racers[i].is_in && race->racers[i].size > size_of(race, won);
        if (i != winner) {
            g_ptr_array_add(step.hypotheses, ((const Entrant *)race->fit->pdata[i])->hypothesis);
            g_ptr_array_add(step.losses,
                            arena_printf(arena, "It raced to %s, and lost to %s with %s%s.",
                                         figure_of(race, i), name_of(race, won),
                                         figure_of(race, winner),
                                         is_equal ? ", an equal with a smaller diff" : ""));
        }
    }
    return step;
}

static Step enter_choices(const Race *race, const Entrant *leader)
{
    GArray *tried = arena_vector(race->session->arena, sizeof(Tried));
    guint fit = 0;
    FOR_EACH_ENTRANT (entrant, race->field) {
        const Tried one = {entrant->choice,
                           entrant->refusal == NULL ? race->racers[fit++].gain : NAN};
        g_array_append_val(tried, one);
    }
    Step step = step_for(race, STEP_ENTER, race->first);
    step.choices =
        search_next(race->session, race->first->search, tried,
                    leader != NULL ? leader->choice : NULL, race->first->first_look_pairs > 0);
    if (tried->len == 0) {
        step.announcement = arena_printf(race->session->arena, "Racing #%d %s", race->first->number,
                                         race->first->title);
    }
    return step.choices->len > 0 ? step : STAGE_OVER;
}

/* The first fault tells more than a value that changes nothing. */
static Step give_up(const Race *race)
{
    const Entrant *telling = &g_array_index(race->field, Entrant, 0);
    FOR_EACH_ENTRANT (entrant, race->field) {
        telling = telling->reason == REASON_SAME_BINARY ? entrant : telling;
    }
    return reject(race, telling,
                  arena_printf(race->session->arena, "No value could race. With %s: %s",
                               name_of(race, telling), telling->refusal));
}

static Step choose(const Race *race, const Entrant *winner)
{
    Step step = step_for(race, STEP_CHOOSE, race->first);
    step.entrant = winner;
    step.detail = arena_printf(race->session->arena, "Chosen by a race. %s.", standings(race));
    step.note =
        arena_printf(race->session->arena, "#%d: %s won a race, and is measured afresh. %s.",
                     race->first->number, name_of(race, winner), standings(race));
    return step;
}

static Step run(Race *race)
{
    FIRST(build_all(race));
    FIRST(find_fit(race));
    const RaceState state = judge(race);
    if (state.pairs > 0) {
        return order_round(race, state.pairs);
    }
    if (!is_search(race)) {
        return crown(race, state.winner);
    }
    const Entrant *leader = race->fit->len > 0 ? race->fit->pdata[state.winner] : NULL;
    FIRST(enter_choices(race, leader));
    return leader != NULL ? choose(race, leader) : give_up(race);
}

static bool has_rival(const Session *session, const Hypothesis *hypothesis)
{
    for (guint i = 0; hypothesis->race != 0 && i < session->hypotheses->len; i++) {
        const Hypothesis *other = &g_array_index(session->hypotheses, Hypothesis, i);
        if (other != hypothesis && other->race == hypothesis->race &&
            other->status == HYPOTHESIS_PENDING) {
            return true;
        }
    }
    return false;
}

bool race_is_due(const Session *session, const Hypothesis *hypothesis)
{
    return hypothesis->search != NULL
               ? !hypothesis->is_chosen
               : has_rival(session, hypothesis) && hypothesis->waivers[0] == NULL;
}

Step race_before(const Session *session, Step trial)
{
    const bool starts = trial.kind == STEP_APPLY || trial.kind == STEP_RESUME_TRIAL;
    if (!starts || !race_is_due(session, trial.hypotheses->pdata[0])) {
        return trial;
    }
    Race race = {session, .first = trial.hypotheses->pdata[0]};
    if (is_search(&race)) {
        race.field = arena_keep(session->arena, g_array_copy(race.first->entrants),
                                (GDestroyNotify)g_array_unref);
        FOR_EACH_ENTRANT (entrant, race.field) {
            entrant->hypothesis = race.first;
        }
    } else {
        FIRST(enter_rivals(&race));
    }
    return run(&race);
}

static bool shows_promise(const Session *session, const Entrant *entrant)
{
    const Work *runs = &entrant->revision->work[PURPOSE_RACE];
    const Decision *decision = &session->rules.decision;
    return entrant->revision->number != session->candidate->number && runs->status == WORK_DONE &&
           verdict_gain(decision, (const Pair *)runs->pairs->data, runs->pairs->len).estimate >
               decision->min_gain;
}

bool race_is_decided_by(Reason reason)
{
    return reason == REASON_NO_GAIN || reason == REASON_SLOWER || reason == REASON_TOO_NOISY;
}

Step race_after(const Session *session, Step end)
{
    const GPtrArray *tested = session_under_test(session);
    const Hypothesis *hypothesis = tested->len == 1 ? tested->pdata[0] : NULL;
    if (end.kind != STEP_SETTLE || race_is_decided_by(end.reason) || hypothesis == NULL ||
        hypothesis->search == NULL || hypothesis->waivers[0] != NULL) {
        return end;
    }
    unsigned trials = 1;
    bool has_another = false;
    FOR_EACH_ENTRANT (entrant, hypothesis->entrants) {
        trials += entrant->refusal != NULL && entrant->revision != NULL;
        has_another |= entrant->refusal == NULL && shows_promise(session, entrant);
    }
    end.search_goes_on = has_another && trials < MOST_TRIALS_OF_A_SEARCH;
    return end;
}
