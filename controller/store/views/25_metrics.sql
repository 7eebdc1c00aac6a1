CREATE OR REPLACE VIEW perfctl.metrics AS
SELECT m.session, CASE WHEN m.purpose <> 'final' THEN v.hypothesis END AS hypothesis, m.revision,
       m.purpose, m.position, nullif(m.workload, '') AS workload, m.name, m.unit, m.better,
       m.before, m.after, 100 * m.change AS change_pct, 100 * m.change_low AS change_low_pct,
       100 * m.change_high AS change_high_pct, m.guard, 100 * m.allowed AS limit_pct, m.outcome,
       m.doubt
FROM metric m
JOIN revision v ON (v.session, v.number) = (m.session, m.revision)
-- Pairs that went with their measure host take their verdict with them.
JOIN main_comparison c ON (c.session, c.revision, c.purpose) = (m.session, m.revision, m.purpose);

CREATE OR REPLACE VIEW metric_list AS
SELECT session, revision, purpose,
       jsonb_agg(to_jsonb(m) - '{session,hypothesis,revision,purpose,position}'::text[]
                 ORDER BY position) AS metrics
FROM perfctl.metrics m GROUP BY session, revision, purpose;
