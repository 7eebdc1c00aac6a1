-- A bisection's status does not tell how it went, since it also rests between its steps.
-- Its revision 1 is the bad commit.
CREATE OR REPLACE VIEW search_outcome AS
SELECT s.id AS session,
       CASE WHEN s.status = 'failed' THEN 'failed'
            WHEN k.status IS NULL OR k.status = 'pending' THEN 'unfinished'
            WHEN k.status <> 'measured' THEN 'failed'
            WHEN c.verdict = 'slower' THEN CASE WHEN k.blamed THEN 'found' ELSE 'unfinished' END
            WHEN k.blamed THEN 'inconclusive'
            ELSE 'no_regression' END AS outcome
FROM session s
LEFT JOIN LATERAL (SELECT * FROM series_commit WHERE session = s.id AND (blamed OR revision = 1)
                   ORDER BY blamed DESC LIMIT 1) k ON true
LEFT JOIN main_comparison c ON (c.session, c.revision) = (s.id, k.revision)
    AND c.purpose = CASE WHEN k.blamed THEN 'recheck' ELSE 'compare' END
WHERE s.kind = 'bisect';
