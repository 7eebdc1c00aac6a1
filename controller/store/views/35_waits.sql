-- Private: the running sessions that have nothing to do until a patch comes.
CREATE OR REPLACE VIEW session_waits AS
SELECT s.id AS session,
       CASE WHEN held.hypothesis IS NOT NULL THEN 'proposer'
            WHEN s.awaits = 'proposer' THEN 'client'
            ELSE 'patches' END AS waiting_for,
       CASE WHEN held.hypothesis IS NOT NULL
            THEN format('The proposer works on %s', held.hypothesis)
            WHEN s.awaits = 'proposer'
            THEN format('Leads wait for a client to run the proposer; `perfctl watch %s` is one',
                        s.id)
            ELSE format('Waiting for patches; `perfctl finish %s` ends the session', s.id)
       END AS activity
FROM session s
LEFT JOIN LATERAL (
    SELECT string_agg(concat('#', a.hypothesis, ' (' || place || ' of ' || size || ')'), ', '
                      ORDER BY a.number) AS hypothesis
    FROM assignment a LEFT JOIN proposal_race r ON (r.session, r.number) = (a.session, a.race)
    WHERE a.session = s.id AND is_held(a)
) held ON true
WHERE s.awaits IS NOT NULL;
