-- Whose lines the page shows. $1 session, $2 a revision, or null for the latest with a profile on
-- the way to the best one. The page adds the functions.
SELECT json_build_object('session', s.id, 'project', s.name, 'revision', v.number,
                         'commit', v.commit, 'functions', '[]'::json) AS document
FROM session s
LEFT JOIN LATERAL (
    SELECT v.number, v.commit FROM revision v
    WHERE v.session = s.id
      AND coalesce(v.number = $2::integer,
                   v.number = 0 OR v.number IN (SELECT revision FROM hypothesis
                                                WHERE session = s.id AND status = 'accepted'))
      AND EXISTS (SELECT FROM task t
                  WHERE (t.session, t.revision, t.purpose, t.status) = (s.id, v.number, 'trace', 'done')
                    AND t.failure IS NULL AND NOT t.retired)
    ORDER BY v.number DESC LIMIT 1) v ON true
WHERE s.id = $1
