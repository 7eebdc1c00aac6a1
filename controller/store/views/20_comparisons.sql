CREATE OR REPLACE VIEW main_comparison AS
SELECT * FROM comparison WHERE workload = '';

-- The medians of each side of a comparison's runs.
CREATE OR REPLACE VIEW comparison_medians AS
SELECT c.session, c.revision, c.purpose, c.against, c.verdict, c.pairs, c.gain, c.gain_low,
       c.gain_high, c.decided_at, m.wall_before_ns, m.wall_after_ns, m.memory_before_bytes,
       m.memory_after_bytes, c.workload, c.false_accept, m.pairing
FROM comparison c,
LATERAL (
    SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY r.wall_ns)
               FILTER (WHERE r.side = 0) AS wall_before_ns,
           percentile_cont(0.5) WITHIN GROUP (ORDER BY r.wall_ns)
               FILTER (WHERE r.side = 1) AS wall_after_ns,
           percentile_cont(0.5) WITHIN GROUP (ORDER BY r.peak_memory_bytes)
               FILTER (WHERE r.side = 0) AS memory_before_bytes,
           percentile_cont(0.5) WITHIN GROUP (ORDER BY r.peak_memory_bytes)
               FILTER (WHERE r.side = 1) AS memory_after_bytes,
           CASE WHEN bool_or(r.interleaved) THEN 'interleaved' ELSE 'sequential' END AS pairing
    FROM task t JOIN run r ON r.task = t.id
    WHERE (t.session, t.revision, t.purpose, t.workload)
          = (c.session, c.revision, c.purpose, c.workload)
      AND r.pair IS NOT NULL AND NOT t.retired
) m;

CREATE OR REPLACE VIEW perfctl.comparisons AS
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
       c.decided_at,
       c.revision,
       s.rule,
       100 * greatest(s.min_gain, l.bar) AS min_gain_pct,
       100 * coalesce(c.false_accept, s.false_accept
                      * CASE c.purpose WHEN 'final' THEN 1 ELSE v.false_accept_share END)
           AS false_accept_pct,
       nullif(c.workload, '') AS workload,
       coalesce(l.are_fresh, false) AS fresh_layouts,
       l.note AS layout_note,
       c.pairing
FROM comparison_medians c
LEFT JOIN layout_choice l ON (l.session, l.revision, l.purpose) = (c.session, c.revision, c.purpose)
JOIN session s ON s.id = c.session
JOIN revision v ON (v.session, v.number) = (c.session, c.revision)
JOIN revision base ON (base.session, base.number) = (c.session, c.against);
