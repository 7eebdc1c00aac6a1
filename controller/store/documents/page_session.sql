-- What the page adds to session.sql. $1 session.
SELECT json_build_object(
    'trial_order', ARRAY(SELECT h.number FROM hypothesis h
                         WHERE h.session = s.id AND h.revision IS NOT NULL
                         ORDER BY h.status = 'testing',
                                  (SELECT min(c.decided_at) FROM comparison c
                                   WHERE (c.session, c.revision) = (h.session, h.revision)),
                                  h.revision, h.number),
    'before_revision', coalesce(blamed.parent, 0),
    'after_revision', coalesce(blamed.number, s.best),
    'traced_revisions', ARRAY(SELECT DISTINCT revision FROM task
                              WHERE session = s.id AND purpose = 'trace' AND status = 'done'),
    -- Automatic categories differ from profile to profile, so each function goes back to its first.
    'final_by_baseline_category', ARRAY(
        SELECT json_build_object('name', name, 'self', sum(self))
        FROM (SELECT name, self FROM profile_category WHERE (session, revision) = (s.id, s.best)
              UNION ALL
              SELECT move.*
              FROM (SELECT revision, self, category,
                           first_value(category) OVER (PARTITION BY name ORDER BY revision) AS first
                    FROM profile_function WHERE session = s.id AND revision IN (0, s.best)) f
              CROSS JOIN LATERAL (VALUES (f.category, -f.self), (f.first, f.self)) move
              WHERE f.revision = s.best AND f.category <> f.first) part
        WHERE s.best <> 0
        GROUP BY name
        HAVING sum(self) > count(*) -- more than rounding leaves
        ORDER BY sum(self) DESC),
    'comparisons', ARRAY(SELECT c FROM perfctl.comparisons c WHERE c.session = s.id
                         ORDER BY c.decided_at DESC LIMIT 200),
    'pairs', ARRAY(SELECT json_build_object('purpose', purpose, 'agent', agent,
                                            'baseline_tps', baseline_tps,
                                            'candidate_tps', candidate_tps)
                   FROM counted_pair
                   WHERE session = s.id AND revision = s.best AND purpose = 'final'
                   ORDER BY task, round),
    'events', ARRAY(SELECT json_build_object('kind', kind, 'text', text, 'at', at)
                    FROM event WHERE session = s.id ORDER BY id DESC LIMIT 100),
    'tasks', ARRAY(SELECT t FROM perfctl.tasks t
                   WHERE t.session = s.id
                     AND (t.hypothesis IS NULL OR t.purpose IN ('clean_build', 'final', 'final_relink',
                                                               'final_seeds'))
                   ORDER BY t.id DESC LIMIT 100),
    'files', ARRAY(SELECT name FROM artifact WHERE session = s.id AND NOT is_folder ORDER BY 1)
) AS document
FROM session s
LEFT JOIN LATERAL (SELECT v.number, v.parent
                   FROM series_commit k
                   JOIN revision v ON (v.session, v.number) = (k.session, k.revision)
                   WHERE k.session = s.id AND k.blamed LIMIT 1) blamed ON true
WHERE s.id = $1
