CREATE OR REPLACE VIEW perfctl.tunings AS
SELECT t.session, t.name, t.title, t.rank, t.hypothesis,
       CASE WHEN t.skipped IS NOT NULL THEN 'skipped' ELSE h.status END AS status,
       coalesce(t.skipped, h.detail) AS detail,
       h.status IS NOT DISTINCT FROM 'accepted' AND NOT EXISTS (
           SELECT FROM tuning later
           JOIN hypothesis l ON (l.session, l.number) = (later.session, later.hypothesis)
           WHERE later.session = t.session AND t.name = ANY (later.displaces)
             AND l.status = 'accepted' AND l.revision > h.revision) AS in_effect,
       t.keep
FROM tuning t
LEFT JOIN hypothesis h ON (h.session, h.number) = (t.session, t.hypothesis);
