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

COMMENT ON VIEW perfctl.gates IS
    'One row for each gate of each trial of a hypothesis. A joint retry has them for each of its own.';
COMMENT ON COLUMN perfctl.gates.session IS 'Its session.';
COMMENT ON COLUMN perfctl.gates.hypothesis IS 'The number of the hypothesis on trial.';
COMMENT ON COLUMN perfctl.gates.revision IS
    'The trial''s candidate, as in runs; null if none could be made.';
COMMENT ON COLUMN perfctl.gates.position IS 'Its place among the trial''s gates, from 1.';
COMMENT ON COLUMN perfctl.gates.gate IS 'Its name, such as build, behavior or speed.';
COMMENT ON COLUMN perfctl.gates.title IS 'That name in words.';
COMMENT ON COLUMN perfctl.gates.outcome IS
    'passed, failed, unsure, running, skipped or not_reached.';
COMMENT ON COLUMN perfctl.gates.detail IS 'What it found; null if it was not reached.';
COMMENT ON COLUMN perfctl.gates.holds IS 'It has a doubt that only a person can waive.';
COMMENT ON COLUMN perfctl.gates.waived IS 'It had such a doubt, and a person waived it.';
COMMENT ON COLUMN perfctl.gates.is_current IS
    'This is the trial that the hypothesis''s status and figures come from.';
