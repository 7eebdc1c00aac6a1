-- The public interface. Columns may be added, but never renamed or removed.

CREATE SCHEMA perfctl;

CREATE VIEW any_run AS
SELECT r.warm_up,
       t.session,
       r.task,
       t.purpose,
       subject.hypothesis,
       v.commit,
       CASE WHEN t.against IS NOT NULL AND r.side = 0 OR t.revision = 0
            THEN 'baseline' ELSE 'candidate' END AS side,
       r.round,
       t.agent,
       r.tps, r.wall_ns, r.user_ns, r.system_ns, r.peak_memory_bytes,
       r.minor_faults, r.major_faults, r.voluntary_switches, r.involuntary_switches, r.counters,
       r.steal_pct, r.cpu_pressure_pct, r.load, r.governor,
       r.set_aside,
       r.started_at
FROM run r
JOIN task t ON t.id = r.task
JOIN revision subject ON (subject.session, subject.number) = (t.session, t.revision)
JOIN revision v ON v.session = t.session
    AND v.number = CASE WHEN r.side = 0 THEN coalesce(t.against, t.revision) ELSE t.revision END;

CREATE VIEW perfctl.runs AS
SELECT session, task, purpose, hypothesis, commit, side, round, agent, tps, wall_ns, user_ns,
       system_ns, peak_memory_bytes, minor_faults, major_faults, voluntary_switches,
       involuntary_switches, counters, steal_pct, cpu_pressure_pct, load, governor, set_aside,
       started_at
FROM any_run WHERE NOT warm_up;

CREATE VIEW perfctl.warm_ups AS
SELECT session, task, purpose, hypothesis, commit, side, agent, tps, wall_ns, started_at
FROM any_run WHERE warm_up;

-- The medians of each side of a comparison's runs.
CREATE VIEW comparison_medians AS
SELECT c.*, m.*
FROM comparison c,
LATERAL (
    SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY r.wall_ns)
               FILTER (WHERE r.side = 0) AS wall_before_ns,
           percentile_cont(0.5) WITHIN GROUP (ORDER BY r.wall_ns)
               FILTER (WHERE r.side = 1) AS wall_after_ns,
           percentile_cont(0.5) WITHIN GROUP (ORDER BY r.peak_memory_bytes)
               FILTER (WHERE r.side = 0) AS memory_before_bytes,
           percentile_cont(0.5) WITHIN GROUP (ORDER BY r.peak_memory_bytes)
               FILTER (WHERE r.side = 1) AS memory_after_bytes
    FROM task t JOIN run r ON r.task = t.id
    WHERE (t.session, t.revision, t.purpose) = (c.session, c.revision, c.purpose)
      AND NOT r.warm_up AND r.set_aside IS NULL AND NOT t.retired
) m;

CREATE VIEW perfctl.comparisons AS
SELECT c.session,
       v.hypothesis,
       c.purpose,
       base.commit AS baseline_commit,
       v.commit,
       c.verdict,
       c.pairs,
       100 * c.gain AS gain_pct,
       100 * c.gain_low AS gain_low_pct,
       100 * c.gain_high AS gain_high_pct,
       c.wall_before_ns::bigint, c.wall_after_ns::bigint,
       c.memory_before_bytes::bigint, c.memory_after_bytes::bigint,
       c.decided_at
FROM comparison_medians c
JOIN revision v ON (v.session, v.number) = (c.session, c.revision)
JOIN revision base ON (base.session, base.number) = (c.session, c.against);

CREATE VIEW perfctl.sessions AS
SELECT s.id AS session,
       s.status,
       CASE WHEN s.kind = 'optimize' AND (s.finished_at IS NULL OR base.tps IS NOT NULL)
            THEN 'perfctl/' || s.id END AS branch,
       base.tps AS baseline_tps,
       base.tps * (1 + final.gain) AS final_tps,
       coalesce(s.target_tps, base.tps * (1 + s.target_gain)) AS target_tps,
       100 * final.gain AS improvement_pct,
       100 * c.gain_low AS improvement_low_pct,
       100 * c.gain_high AS improvement_high_pct,
       c.pairs AS final_pairs,
       best.tps AS estimated_tps,
       s.detail,
       s.name,
       s.kind,
       s.repository,
       s.config_path,
       base.commit AS baseline_commit,
       best.commit AS best_commit,
       s.transactions,
       base.wall_ns::bigint AS baseline_wall_ns,
       -- Like final_tps, the baseline's figure times a ratio, so that the host's drift cancels.
       CASE WHEN s.best = 0 AND final.gain = 0 THEN base.wall_ns
            ELSE base.wall_ns * c.wall_after_ns / nullif(c.wall_before_ns, 0)
       END::bigint AS final_wall_ns,
       c.memory_before_bytes::bigint, c.memory_after_bytes::bigint,
       s.budget_ns,
       s.spent_ns,
       s.created_at,
       s.finished_at
FROM session s
JOIN revision base ON (base.session, base.number) = (s.id, 0)
JOIN revision best ON (best.session, best.number) = (s.id, s.best)
LEFT JOIN comparison_medians c ON (c.session, c.revision, c.purpose) = (s.id, s.best, 'final'),
LATERAL (SELECT CASE WHEN s.best = 0 AND s.status IN ('target_reached', 'gap_remaining') THEN 0
                     ELSE c.gain END AS gain) final;

CREATE VIEW perfctl.hypotheses AS
SELECT h.session,
       h.number,
       h.title,
       h.source,
       h.patch_name AS patch,
       h.status,
       h.reason,
       h.detail,
       h.targets,
       100 * coalesce(h.stated_gain, h.expected_gain) AS expected_gain_pct,
       100 * c.gain AS gain_pct,
       100 * c.gain_low AS gain_low_pct,
       100 * c.gain_high AS gain_high_pct,
       c.pairs,
       h.self_before_ns,
       h.self_after_ns,
       parent.tps * (1 + c.gain) AS tps_after,
       CASE WHEN h.status = 'accepted' THEN v.commit END AS commit,
       parent.tps AS tps_before,
       ranked.tps * coalesce(h.stated_gain, h.expected_gain) AS expected_gain_tps,
       c.memory_before_bytes::bigint, c.memory_after_bytes::bigint,
       h.category,
       h.location,
       ARRAY(SELECT o.number FROM hypothesis o
             WHERE (o.session, o.revision) = (h.session, h.revision) AND o.number <> h.number
             ORDER BY 1) AS together_with,
       h.created_at
FROM hypothesis h
LEFT JOIN revision v ON (v.session, v.number) = (h.session, h.revision)
LEFT JOIN revision parent ON (parent.session, parent.number) = (v.session, v.parent)
LEFT JOIN revision ranked ON (ranked.session, ranked.number) = (h.session, h.ranked_on)
-- A second, fresh comparison outranks the first.
LEFT JOIN LATERAL (
    SELECT * FROM comparison_medians c
    WHERE (c.session, c.revision) = (h.session, h.revision) AND c.purpose <> 'final'
    ORDER BY c.purpose = 'recheck' DESC LIMIT 1
) c ON true;

CREATE VIEW perfctl.hypothesis_events AS
SELECT session, number, status, reason, detail, at FROM hypothesis_event;

CREATE VIEW perfctl.tasks AS
SELECT t.id, t.session, t.kind, t.purpose, v.hypothesis, v.commit, t.label, t.status, t.agent,
       t.attempts, t.detail, t.busy_ns, t.created_at, t.started_at, t.finished_at
FROM task t
JOIN revision v ON (v.session, v.number) = (t.session, t.revision);

CREATE VIEW perfctl.profile_functions AS
SELECT f.session, v.commit, v.hypothesis, f.name, f.category, f.file, f.line, f.calls, f.total,
       f.self, f.active_pct, f.sampled_pct
FROM profile_function f
JOIN revision v ON (v.session, v.number) = (f.session, f.revision);

CREATE VIEW perfctl.profile_categories AS
SELECT c.session, v.commit, v.hypothesis, c.rank, c.name, c.self, c.active_pct, c.sampled_pct,
       c.disagrees, c.per_tx
FROM profile_category c
JOIN revision v ON (v.session, v.number) = (c.session, c.revision);

CREATE VIEW perfctl.agents AS
SELECT name, roles, host, architecture, version, connected_at FROM peer WHERE kind = 'agent';

CREATE VIEW perfctl.artifacts AS
SELECT session, name, path, is_folder FROM artifact;
