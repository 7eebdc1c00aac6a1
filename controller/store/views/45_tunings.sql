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
LEFT JOIN hypothesis h ON (h.session, h.number) = (t.session, t.hypothesis)
UNION ALL
-- The variables that a knob has set, and no later one has changed. Its message has a line for each.
SELECT h.session, 'env', h.title, NULL, h.number, h.status, h.detail, true,
       string_agg(line, e'\n' ORDER BY line)
FROM hypothesis h, unnest(h.settings) AS setting,
     substring(setting FROM '^env\.(\w+=)') AS variable,
     unnest(string_to_array(h.message, e'\n')) AS line
WHERE h.source = 'knob' AND h.status = 'accepted'
  AND starts_with(line, 'Start the program with `' || variable)
  AND NOT EXISTS (
      SELECT FROM hypothesis l, unnest(l.settings) AS later
      WHERE l.session = h.session AND l.status = 'accepted' AND l.revision > h.revision
        AND starts_with(later, 'env.' || variable))
GROUP BY h.session, h.number;
