/* One candidate's way through the table of gates. Nothing here knows any one of them. */
#include "loop/gates/gate.h"

#include <string.h>

#define LIST_GATE(name) &name##_gate,
static const Gate *const TABLE[] = {GATES(LIST_GATE)};

/* What the gates have found, summed up. */
typedef struct {
    GArray *rows;       /* of GateRow */
    const Gate *waiter; /* the first that needs a step, unless one before it ended the trial */
    Step need;
    Finding end;  /* the first that ends the trial, holds aside */
    Finding hold; /* the first hold, with the details of them all */
    GPtrArray *holders;
    bool has_waiver;
    bool is_incomplete; /* a gate has not had its say */
    const char *remarks, *notes, *circumstances;
} Findings;

/* Either may be NULL. */
static const char *join(const Session *session, const char *first, const char *second)
{
    return first != NULL && second != NULL ? arena_printf(session->arena, "%s %s", first, second)
                                           : first ?: second;
}

static bool has_waived(const Hypothesis *hypothesis, const Gate *gate)
{
    return hypothesis->waivers != NULL && g_strv_contains(hypothesis->waivers, gate->name);
}

/* On a joint retry nothing tells whose the doubt is, so each patch needs a waiver of its own. */
static bool is_waived(const Session *session, const Gate *gate)
{
    const GPtrArray *tested = session_under_test(session);
    bool by_all = tested->len > 0;
    for (guint i = 0; i < tested->len; i++) {
        by_all = by_all && has_waived(tested->pdata[i], gate);
    }
    return by_all;
}

static bool is_blocked(const Findings *findings)
{
    return findings->waiter != NULL || findings->end.ending != HYPOTHESIS_PENDING;
}

static GateRow row_of(const Trial *trial, const Findings *findings, const Gate *gate,
                      const Finding *finding)
{
    GateRow row = {.gate = gate->name,
                   .title = gate->title,
                   .outcome = finding->outcome,
                   .detail = finding->detail,
                   .purpose = finding->purpose};
    if (finding->ending == HYPOTHESIS_INVESTIGATE && is_waived(trial->session, gate)) {
        row.outcome = GATE_SKIPPED;
        row.detail = join(trial->session, "A person waived this check.", finding->detail);
        row.waived = true;
    } else if (finding->ending == HYPOTHESIS_INVESTIGATE) {
        row.holds = true;
    } else if (finding->outcome == GATE_RUNNING && is_blocked(findings) &&
               trial->candidate->work[finding->purpose].pairs->len == 0) {
        row.outcome = GATE_NOT_REACHED; /* with pairs to show, it was reached and cut short */
    }
    return row;
}

static void add_finding(const Session *session, Findings *findings, const Gate *gate,
                        const Finding *finding, const GateRow *row)
{
    if (row->holds) {
        findings->hold.reason =
            findings->holders->len > 0 ? findings->hold.reason : finding->reason;
        findings->hold.detail = join(session, findings->hold.detail, finding->detail);
        findings->hold.outranks |= finding->outranks;
        g_ptr_array_add(findings->holders, (Gate *)gate);
    } else if (!is_blocked(findings) && finding->need.kind != STEP_NONE) {
        findings->waiter = gate;
        findings->need = finding->need;
    } else if (!is_blocked(findings) && !row->waived) {
        findings->end = *finding;
    }
    findings->has_waiver |= row->waived;
    findings->circumstances = join(session, findings->circumstances, finding->circumstance);
    findings->remarks = join(session, findings->remarks, finding->remark);
    findings->notes = join(session, findings->notes, finding->note);
}

static Findings ask_gates(Trial *trial)
{
    Arena *arena = trial->session->arena;
    Findings findings = {.rows = arena_vector(arena, sizeof(GateRow)),
                         .holders = arena_list(arena)};
    for (size_t i = 0; i < G_N_ELEMENTS(TABLE); i++) {
        trial->is_clear = !is_blocked(&findings) && findings.holders->len == 0;
        trial->ended_by =
            findings.end.ending != HYPOTHESIS_PENDING ? findings.end.reason : REASON_FASTER;
        const Finding finding = TABLE[i]->judge(trial);
        const GateRow row = row_of(trial, &findings, TABLE[i], &finding);
        add_finding(trial->session, &findings, TABLE[i], &finding, &row);
        if (row.outcome != GATE_NOT_REACHED || !TABLE[i]->is_rare) {
            findings.is_incomplete |=
                row.outcome == GATE_NOT_REACHED || row.outcome == GATE_RUNNING;
            g_array_append_val(findings.rows, row);
        }
    }
    return findings;
}

static Step end(const Session *session, const Finding *finding)
{
    const char *detail = finding->evidence ?: finding->detail;
    if (session_under_test(session)->len > 1) {
        return (Step){.kind = STEP_ABANDON_RETRY,
                      .detail = arena_printf(session->arena, "Tried once more as %s (%s): %s",
                                             session_trial_name(session),
                                             reason_names[finding->reason], detail)};
    }
    return (Step){.kind = STEP_SETTLE,
                  .outcome = finding->ending,
                  .reason = finding->reason,
                  .detail = detail};
}

/* The commands that give each patch the waivers that it lacks. */
static const char *accept_commands(const Session *session, const GPtrArray *holders)
{
    const GPtrArray *tested = session_under_test(session);
    const char *commands = NULL;
    for (guint i = 0; i < tested->len; i++) {
        const Hypothesis *hypothesis = tested->pdata[i];
        bool has_all = true;
        for (guint j = 0; j < holders->len; j++) {
            has_all = has_all && has_waived(hypothesis, holders->pdata[j]);
        }
        if (!has_all) {
            commands =
                join(session, commands,
                     arena_printf(session->arena, "%s`perfctl hypothesis accept %d --session %s`",
                                  commands != NULL ? "and " : "", hypothesis->number, session->id));
        }
    }
    return commands;
}

static Step hold(const Trial *trial, const Findings *findings)
{
    const Session *session = trial->session;
    const char *doubts = join(session, join(session, findings->hold.detail, trial->figures),
                              findings->circumstances);
    const bool has_ended = findings->end.ending != HYPOTHESIS_PENDING;
    return (Step){
        .kind = STEP_SETTLE,
        .outcome = HYPOTHESIS_INVESTIGATE,
        .reason = findings->hold.reason,
        .detail = arena_printf(
            session->arena, "%s %s %c%s If %s, run %s.",
            has_ended ? findings->end.evidence ?: findings->end.detail
                      : work_describe_verdict(session, trial->measured_by, &trial->verdict),
            has_ended ? "And" : "But", g_ascii_tolower(*doubts), doubts + 1,
            has_ended ? "that is harmless" : "the gain is honest",
            accept_commands(session, findings->holders)),
    };
}

static Step accept(const Trial *trial, const Findings *findings)
{
    const Session *session = trial->session;
    g_assert(trial->has_gain && !findings->is_incomplete);
    const char *detail =
        join(session, work_describe_verdict(session, trial->measured_by, &trial->verdict),
             trial->explanation);
    detail = join(session, detail, trial->figures);
    if (findings->has_waiver) {
        detail = join(session, detail, "A person waived the checks that held it.");
    }
    return (Step){
        .kind = STEP_ACCEPT,
        .reason = trial->reason,
        .verdict = trial->verdict,
        .tps = session->best->tps * (1 + trial->verdict.gain.estimate),
        .detail = join(session, join(session, detail, findings->remarks), findings->circumstances),
        .note = findings->notes,
        .remark = findings->remarks != NULL
                      ? arena_printf(session->arena, "%s: %s", session_trial_name(session),
                                     findings->remarks)
                      : NULL};
}

static Step decide(const Trial *trial, const Findings *findings)
{
    if (findings->waiter != NULL) {
        const bool is_over_budget = findings->waiter->obeys_budget &&
                                    findings->need.kind == STEP_ORDER &&
                                    trial->session->budget_left_ns <= 0;
        return is_over_budget ? STAGE_OVER : findings->need;
    }
    if (findings->end.ending != HYPOTHESIS_PENDING && !findings->hold.outranks) {
        return end(trial->session, &findings->end);
    }
    return findings->holders->len > 0 ? hold(trial, findings) : accept(trial, findings);
}

Step trial_next(const Session *session)
{
    Trial trial = {.session = session, .candidate = session->candidate, .reason = REASON_FASTER};
    const Findings findings = ask_gates(&trial);
    Step step = decide(&trial, &findings);
    step.gates = findings.rows;
    step.metrics = (Metrics){trial.candidate, PURPOSE_COMPARE, trial.metrics};
    return step;
}

const GArray *loop_refused_gates(const Session *session, const char *detail)
{
    Trial trial = {
        .session = session,
        .candidate = session_new_revision(session, 0),
        .refusal = arena_printf(session->arena, "%.*s", (int)strcspn(detail, "\n"), detail),
    };
    return ask_gates(&trial).rows;
}
