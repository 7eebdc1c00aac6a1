-- Depth orders commits even where their dates are wrong, but only if every one of them has it.
CREATE OR REPLACE VIEW series_point AS
SELECT p.*,
       row_number() OVER (PARTITION BY p.session ORDER BY CASE WHEN p.all_deep THEN p.depth END,
                          p.committed_at, p.depth, p.revision) AS position
FROM (
    SELECT k.session, k.revision, s.kind, s.name AS project, s.series, v.commit, k.subject,
           k.committed_at, k.depth, base.commit AS reference_commit, k.status, k.detail, k.change,
           c.verdict, c.gain, c.gain_low, c.gain_high, c.pairs, c.decided_at,
           bool_and(k.depth IS NOT NULL) OVER (PARTITION BY k.session) AS all_deep
    FROM series_commit k
    JOIN session s ON s.id = k.session
    JOIN revision v ON (v.session, v.number) = (k.session, k.revision)
    JOIN revision base ON (base.session, base.number) = (k.session, 0)
    LEFT JOIN main_comparison c ON (c.session, c.revision, c.purpose) = (k.session, k.revision, 'compare')
) p;

CREATE OR REPLACE VIEW perfctl.history AS
SELECT project, series, session, position, commit, subject, committed_at, reference_commit, status,
       1 + gain AS ratio, 1 + gain_low AS ratio_low, 1 + gain_high AS ratio_high, pairs,
       change IS NOT NULL AS is_change_point, 100 * change AS change_pct,
       decided_at AS measured_at, detail,
       u.first_tps * (1 + gain) AS tps, u.unit, u.unit_factor, u.better,
       (SELECT pairing FROM comparison_medians c
        WHERE (c.session, c.revision, c.purpose, c.workload) = (p.session, p.revision, 'compare', '')),
       (SELECT nullif(100 * bar, 0) FROM layout_choice l
        WHERE (l.session, l.revision, l.purpose) = (p.session, p.revision, 'compare')) AS layout_bar_pct
FROM series_point p JOIN session_unit u USING (session) WHERE kind = 'track';
