-- What the page adds to `hypothesis show`. $1 session, $2 number.
SELECT json_build_object(
    'project', s.name,
    'revision', h.revision,
    'parent_revision', v.parent,
    'approved', h.waivers <> '{}',
    'keep', (SELECT keep FROM tuning WHERE session = s.id AND hypothesis = h.number LIMIT 1),
    'targets_fell', v.targets_fell,
    'movement', v.movement,
    'traced_revisions', ARRAY(SELECT DISTINCT revision FROM task
                              WHERE session = s.id AND revision IN (v.number, v.parent)
                                AND purpose = 'trace' AND status = 'done'),
    'comparisons', ARRAY(SELECT json_build_object(
                                    'purpose', purpose, 'verdict', verdict, 'pairs', pairs,
                                    'gain_pct', 100 * gain, 'gain_low_pct', 100 * gain_low,
                                    'gain_high_pct', 100 * gain_high)
                         FROM main_comparison
                         WHERE session = s.id AND revision = v.number AND purpose <> 'final'
                         ORDER BY decided_at),
    'measured_pairs', ARRAY(SELECT json_build_object('purpose', purpose, 'agent', agent,
                                                     'baseline_tps', baseline_tps,
                                                     'candidate_tps', candidate_tps)
                            FROM counted_pair
                            WHERE session = s.id AND revision = v.number AND purpose <> 'final'
                            ORDER BY task, round),
    'functions', ARRAY(SELECT json_build_object('name', name, 'self_before_ns', before,
                                                'self_after_ns', after)
                       FROM (SELECT name,
                                    coalesce(sum(self) FILTER (WHERE revision = v.parent), 0) AS before,
                                    coalesce(sum(self) FILTER (WHERE revision = v.number), 0) AS after
                             FROM profile_function
                             WHERE session = s.id AND revision IN (v.number, v.parent)
                               AND v.surveyed AND parent.surveyed
                             GROUP BY name HAVING sum(self) > 0) f
                       ORDER BY abs(after - before) DESC, name LIMIT 6),
    'trial', ARRAY(SELECT t FROM perfctl.tasks t JOIN task own USING (id)
                   WHERE t.session = s.id AND own.session = s.id AND own.revision = v.number
                     AND own.purpose NOT IN ('clean_build', 'final', 'final_relink', 'final_seeds')
                   ORDER BY t.id),
    'events', ARRAY(SELECT json_build_object('status', status, 'reason', reason, 'at', at)
                    FROM hypothesis_event WHERE session = s.id AND number = h.number ORDER BY id)
) AS document
FROM hypothesis h
JOIN session s ON s.id = h.session
LEFT JOIN revision v ON (v.session, v.number) = (h.session, h.revision)
LEFT JOIN revision parent ON (parent.session, parent.number) = (v.session, v.parent)
WHERE h.session = $1 AND h.number = $2::bigint
