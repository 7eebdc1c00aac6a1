-- All that is known of a bisection, as `bisect`, `report` and its page show it.
CREATE OR REPLACE VIEW bisection AS
SELECT s.id AS session, CASE WHEN c.verdict = 'slower' THEN v.commit END AS commit, k.subject,
       parent.commit AS parent_commit, c.verdict, c.pairs, 100 * c.gain AS gain_pct,
       100 * c.gain_low AS gain_low_pct, 100 * c.gain_high AS gain_high_pct, k.detail,
       (WITH figure AS (
            SELECT after.name, after.file, after.line, coalesce(before.self, 0) AS self_before_ns,
                   after.self AS self_after_ns, coalesce(before.calls, 0) AS calls_before,
                   after.calls AS calls_after, coalesce(before.idle, 0) AS off_cpu_before_ns,
                   coalesce(after.idle, 0) AS off_cpu_after_ns, after.total
            FROM profile_function after,
            LATERAL (SELECT sum(self)::bigint AS self, sum(idle)::bigint AS idle,
                            sum(calls)::bigint AS calls
                     FROM profile_function f
                     WHERE (f.session, f.revision, f.name) = (s.id, v.parent, after.name)) before
            WHERE (after.session, after.revision) = (s.id, v.number) AND c.verdict = 'slower'
        ), loss AS (
            -- The trace's time that the slowdown stands for: of its CPU time or, if that is more,
            -- of its longest call.
            SELECT -c.gain * greatest(sum(self_after_ns), max(total / nullif(calls_after, 0))) AS ns,
                   sum(self_after_ns - self_before_ns) AS on_cpu_ns
            FROM figure
        )
        -- One that grew by a tenth, and by a twentieth of the loss. More work makes other threads
        -- wait longer, so waits count only if work leaves a quarter of the loss unexplained, and
        -- rank by how far they outgrew the run.
        SELECT coalesce(json_agg(to_jsonb(f) - 'total' || jsonb_build_object('growth_ns', growth)
                                 ORDER BY growth + off_cpu_before_ns * c.gain / (1 + c.gain) DESC), '[]')
        FROM figure f, loss,
        LATERAL (SELECT self_after_ns - self_before_ns
                        + CASE WHEN on_cpu_ns < 0.75 * ns
                               THEN off_cpu_after_ns - off_cpu_before_ns ELSE 0 END AS growth) g
        WHERE growth >= ns / 20 AND growth > self_before_ns / 10) AS functions,
       (SELECT coalesce(json_agg(p), '[]') FROM (
            SELECT commit, subject, status, verdict, pairs, 100 * gain AS gain_pct,
                   100 * gain_low AS gain_low_pct, 100 * gain_high AS gain_high_pct, detail,
                   u.first_tps * (1 + gain) AS tps, u.unit, u.unit_factor, u.better,
                   (SELECT pairing FROM comparison_medians m
                    WHERE (m.session, m.revision, m.purpose, m.workload) = (s.id, step.revision, 'compare', ''))
            FROM series_point step JOIN session_unit u USING (session) WHERE session = s.id ORDER BY revision) p) AS steps,
       split_part(s.series, '..', 1) AS good, split_part(s.series, '..', 2) AS bad,
       ARRAY(SELECT r.commit FROM series_commit x
             JOIN revision r ON (r.session, r.number) = (x.session, x.revision)
             WHERE x.session = s.id AND (x.blamed OR x.is_suspect)
             ORDER BY x.blamed DESC, x.depth DESC, x.revision) AS suspects,
       (SELECT outcome FROM search_outcome WHERE session = s.id),
       (SELECT pairing FROM comparison_medians m
        WHERE (m.session, m.revision, m.purpose, m.workload) = (s.id, k.revision, 'recheck', ''))
FROM session s
LEFT JOIN series_commit k ON k.session = s.id AND k.blamed
LEFT JOIN revision v ON (v.session, v.number) = (k.session, k.revision)
LEFT JOIN revision parent ON (parent.session, parent.number) = (v.session, v.parent)
LEFT JOIN main_comparison c ON (c.session, c.revision, c.purpose) = (k.session, k.revision, 'recheck')
WHERE s.kind = 'bisect';
