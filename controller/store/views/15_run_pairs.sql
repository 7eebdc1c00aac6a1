-- The runs that count, a pair to a row. A program that is measured alone has only a baseline side.
-- They were measured in the order of (task, round).
CREATE OR REPLACE VIEW counted_round AS
SELECT t.session, t.revision, t.purpose, t.workload, t.id AS task, b.round, b.pair AS pair_id,
       t.agent,
       b.tps AS baseline_tps, b.wall_ns AS baseline_wall_ns,
       b.user_ns + b.system_ns AS baseline_cpu_ns, b.voluntary_switches AS baseline_waits,
       c.tps AS candidate_tps, c.wall_ns AS candidate_wall_ns,
       c.user_ns + c.system_ns AS candidate_cpu_ns, c.voluntary_switches AS candidate_waits,
       (SELECT max(value) FROM reading WHERE (task, run, metric) = (t.id, b.sequence, 'timed'))
           AS baseline_timed_ns,
       (SELECT max(value) FROM reading WHERE (task, run, metric) = (t.id, b.sequence, 'goal_timed'))
           AS baseline_goal_timed_ns,
       (SELECT max(value) FROM reading WHERE (task, run, metric) = (t.id, c.sequence, 'timed'))
           AS candidate_timed_ns,
       (SELECT max(value) FROM reading WHERE (task, run, metric) = (t.id, c.sequence, 'goal_timed'))
           AS candidate_goal_timed_ns,
       b.seed
FROM task t
JOIN run b ON b.task = t.id AND b.side = 0
LEFT JOIN run c ON (c.task, c.pair, c.side) = (t.id, b.pair, 1)
WHERE NOT t.retired
  AND (b.pair IS NOT NULL OR t.against IS NULL AND NOT b.warm_up AND b.set_aside IS NULL);

-- Those of the benchmark's own comparisons.
CREATE OR REPLACE VIEW counted_pair AS
SELECT session, revision, purpose, task, round, agent, baseline_tps, candidate_tps
FROM counted_round WHERE pair_id IS NOT NULL AND workload = '';

CREATE OR REPLACE VIEW perfctl.pairs AS
SELECT p.session, p.revision, p.purpose, v.hypothesis,
       row_number() OVER (PARTITION BY p.session, p.revision, p.purpose, p.workload
                          ORDER BY p.task, p.round) AS pair,
       p.baseline_tps AS baseline, p.candidate_tps AS candidate, p.task, p.round, p.agent,
       nullif(p.workload, '') AS workload, p.pair_id
FROM counted_round p
JOIN revision v ON (v.session, v.number) = (p.session, p.revision)
WHERE p.pair_id IS NOT NULL;
