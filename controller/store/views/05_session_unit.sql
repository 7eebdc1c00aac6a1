-- One row for each session.
CREATE OR REPLACE VIEW session_unit AS
SELECT s.id AS session, t.goal, t.unit, coalesce(t.unit_factor, 1) AS unit_factor,
       coalesce(t.better, 'higher') AS better, t.first_tps
FROM session s LEFT JOIN task t ON t.session = s.id AND t.unit_factor IS NOT NULL;
