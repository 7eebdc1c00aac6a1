CREATE OR REPLACE VIEW perfctl.sessions AS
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
       s.finished_at,
       s.started_by,
       s.closed_at,
       (SELECT outcome FROM search_outcome WHERE session = s.id) AS search_outcome,
       u.goal, u.unit, u.unit_factor, u.better,
       (SELECT sum(cost_usd::numeric)::float8 FROM assignment WHERE session = s.id) AS cost_usd,
       (SELECT sum(cost_usd::numeric)::float8 FROM assignment WHERE session = s.id) / (
           SELECT nullif(count(*), 0) FROM hypothesis h
           WHERE h.session = s.id AND h.status = 'accepted'
             AND (h.source = 'proposer'
                  OR h.number IN (SELECT made FROM assignment WHERE session = s.id))
       ) AS cost_per_accepted_usd
FROM session s
JOIN session_unit u ON u.session = s.id
JOIN revision base ON (base.session, base.number) = (s.id, 0)
JOIN revision best ON (best.session, best.number) = (s.id, s.best)
LEFT JOIN comparison_medians c
    ON (c.session, c.revision, c.purpose, c.workload) = (s.id, s.best, 'final', ''),
LATERAL (SELECT CASE WHEN s.kind = 'optimize' AND s.best = 0
                      AND s.status IN ('target_reached', 'gap_remaining') THEN 0
                     ELSE c.gain END AS gain) final;
