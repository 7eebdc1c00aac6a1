SELECT to_json(document) AS document
FROM (
    SELECT s.*,
           (SELECT coalesce(json_agg(h ORDER BY h.number), '[]')
            FROM perfctl.hypotheses h WHERE h.session = s.session) AS hypotheses,
           (SELECT coalesce(json_agg(t ORDER BY t.rank), '[]')
            FROM perfctl.tunings t WHERE t.session = s.session) AS tunings,
           (SELECT coalesce(json_object_agg(a.name, a.path ORDER BY a.name), '{}')
            FROM artifact a WHERE a.session = s.session AND a.path IS NOT NULL) AS artifacts,
           (SELECT coalesce(json_agg(c ORDER BY c.rank), '[]')
            FROM perfctl.profile_categories c
            WHERE c.session = s.session AND c.hypothesis IS NULL
              AND c.commit = s.baseline_commit) AS profile,
           (SELECT coalesce(json_agg(c ORDER BY c.rank), '[]')
            FROM perfctl.profile_categories c
            WHERE c.session = s.session AND c.hypothesis IS NOT NULL
              AND c.commit = s.best_commit) AS final_profile,
           (SELECT coalesce(json_agg(e.text ORDER BY e.id), '[]')
            FROM event e WHERE e.session = s.session AND e.kind <> 'progress') AS notes,
           coalesce(waiting.activity,
               (SELECT string_agg(t.label || coalesce(': waits for ' || t.waiting_for, ''), '; '
                                  ORDER BY t.id)
                FROM (SELECT t.* FROM perfctl.tasks t JOIN task own USING (id)
                      WHERE t.session = s.session
                        AND (t.status = 'running' OR t.status = 'queued' AND NOT own.ahead)
                      ORDER BY t.id LIMIT 3) t)) AS activity,
           CASE WHEN b.commit IS NOT NULL THEN
               json_build_object('commit', b.commit, 'subject', b.subject, 'gain_pct', b.gain_pct,
                                 'skipped_suspects', b.suspects[2:]) END AS first_slow_commit,
           waiting.waiting_for,
           proposals_made(s.session) AS proposals,
           coalesce((SELECT metrics FROM metric_list m JOIN session own ON own.id = m.session
                     WHERE (m.session, m.revision, m.purpose) = (s.session, own.best, 'final')),
                    '[]') AS metrics,
           to_json(b) AS bisection,
           (SELECT json_build_object('fresh', are_fresh, 'bar_pct', 100 * bar, 'note', note)
            FROM layout_choice l JOIN session own ON own.id = l.session
            WHERE (l.session, l.revision, l.purpose) = (s.session, own.best, 'final')) AS layouts
    FROM perfctl.sessions s
    LEFT JOIN session_waits waiting ON waiting.session = s.session
    LEFT JOIN bisection b ON b.session = s.session
    WHERE s.session = $1
) document
