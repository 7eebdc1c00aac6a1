-- A gate that waits for work runs only while its trial does.
CREATE OR REPLACE VIEW perfctl.gates AS
SELECT g.session, g.hypothesis, nullif(g.revision, 0) AS revision, g.position, g.gate, g.title,
       CASE WHEN g.outcome = 'running' AND NOT trial.goes_on THEN 'unsure' ELSE g.outcome
       END AS outcome,
       CASE WHEN g.outcome <> 'running' THEN g.detail
            WHEN trial.goes_on THEN 'Under way.'
            ELSE (SELECT 'Stopped' || CASE count(*) WHEN 0 THEN ''
                                                    WHEN 1 THEN ' after 1 pair,'
                                                    ELSE format(' after %s pairs,', count(*)) END
                         || ' before it could tell.'
                  FROM counted_pair p
                  WHERE (p.session, p.revision, p.purpose) = (g.session, g.revision, g.awaits))
       END AS detail,
       g.holds, g.waived,
       g.revision = CASE WHEN EXISTS (SELECT FROM gate refused
                                      WHERE (refused.session, refused.hypothesis, refused.revision)
                                            = (g.session, g.hypothesis, 0))
                         THEN 0 ELSE coalesce(h.revision, 0) END AS is_current
FROM gate g
JOIN hypothesis h ON (h.session, h.number) = (g.session, g.hypothesis)
JOIN session s ON s.id = g.session,
LATERAL (SELECT s.status = 'running' AND h.status = 'testing' AND h.revision = g.revision
                AS goes_on) trial;
