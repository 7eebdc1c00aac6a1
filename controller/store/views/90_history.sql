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
       decided_at AS measured_at, detail
FROM series_point WHERE kind = 'track';

COMMENT ON VIEW perfctl.history IS
    'One row per commit that `perfctl track` was given. Only rows of one session compare.';
COMMENT ON COLUMN perfctl.history.project IS 'The name in perfctl.yaml.';
COMMENT ON COLUMN perfctl.history.series IS 'From --series; otherwise "default".';
COMMENT ON COLUMN perfctl.history.session IS
    'Holds the series'' runs and tasks. Pinning a new reference begins a new one.';
COMMENT ON COLUMN perfctl.history.position IS 'Its place in the series, from 1 for the oldest.';
COMMENT ON COLUMN perfctl.history.commit IS 'The commit that was measured.';
COMMENT ON COLUMN perfctl.history.subject IS 'The first line of its message.';
COMMENT ON COLUMN perfctl.history.committed_at IS 'Its commit date.';
COMMENT ON COLUMN perfctl.history.reference_commit IS 'The pinned build that it ran in pairs with.';
COMMENT ON COLUMN perfctl.history.status IS 'pending, measured, build_failed, run_failed or timeout.';
COMMENT ON COLUMN perfctl.history.ratio IS 'Its throughput over the reference''s; above 1 is faster.';
COMMENT ON COLUMN perfctl.history.ratio_low IS 'The lower end of the ratio''s interval.';
COMMENT ON COLUMN perfctl.history.ratio_high IS 'The upper end of the ratio''s interval.';
COMMENT ON COLUMN perfctl.history.pairs IS 'How many pairs of runs the ratio rests on.';
COMMENT ON COLUMN perfctl.history.is_change_point IS
    'A new level of throughput begins here. Later commits can move or remove the mark.';
COMMENT ON COLUMN perfctl.history.change_pct IS
    'At a change point, the new level over the one before, in percent.';
COMMENT ON COLUMN perfctl.history.measured_at IS 'When its comparison ended.';
COMMENT ON COLUMN perfctl.history.detail IS 'Why it could not be measured.';
