-- A function counts as grown if it did so by a tenth, and by a twentieth of all growth.
WITH blamed AS (
    SELECT v.number, v.parent, v.commit, k.subject, k.detail, parent.commit AS parent_commit,
           c.verdict, c.pairs, c.gain, c.gain_low, c.gain_high
    FROM series_commit k
    JOIN revision v ON (v.session, v.number) = (k.session, k.revision)
    JOIN revision parent ON (parent.session, parent.number) = (v.session, v.parent)
    LEFT JOIN main_comparison c ON (c.session, c.revision, c.purpose) = (k.session, k.revision, 'recheck')
    WHERE k.session = $1 AND k.blamed
), growth AS (
    SELECT after.name, after.file, after.line, coalesce(before.self, 0) AS self_before_ns,
           after.self AS self_after_ns, after.self - coalesce(before.self, 0) AS growth_ns,
           coalesce(before.calls, 0) AS calls_before, after.calls AS calls_after
    FROM blamed
    JOIN profile_function after ON (after.session, after.revision) = ($1, blamed.number),
    LATERAL (SELECT sum(self)::bigint AS self, sum(calls)::bigint AS calls FROM profile_function f
             WHERE (f.session, f.revision, f.name) = ($1, blamed.parent, after.name)) before
    WHERE after.self > 1.1 * coalesce(before.self, 0)
)
SELECT to_json(document) AS document
FROM (
    SELECT $1 AS session, b.commit, b.subject, b.parent_commit, b.verdict, b.pairs,
           100 * b.gain AS gain_pct, 100 * b.gain_low AS gain_low_pct,
           100 * b.gain_high AS gain_high_pct, b.detail,
           (SELECT coalesce(json_agg(g ORDER BY growth_ns DESC), '[]') FROM growth g
            WHERE growth_ns >= (SELECT sum(growth_ns) FROM growth) / 20) AS functions,
           (SELECT coalesce(json_agg(p), '[]') FROM (
                SELECT commit, subject, status, verdict, pairs, 100 * gain AS gain_pct,
                       100 * gain_low AS gain_low_pct, 100 * gain_high AS gain_high_pct, detail
                FROM series_point WHERE session = $1 ORDER BY revision) p) AS steps
    FROM (SELECT) one LEFT JOIN blamed b ON true
) document
