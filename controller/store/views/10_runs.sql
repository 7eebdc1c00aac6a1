CREATE OR REPLACE VIEW any_run AS
SELECT r.warm_up,
       t.session,
       r.task,
       t.purpose,
       subject.hypothesis,
       v.commit,
       CASE WHEN t.against IS NOT NULL AND r.side = 0 OR t.revision = 0
            THEN 'baseline' ELSE 'candidate' END AS side,
       r.round,
       t.agent,
       r.tps, r.wall_ns, r.user_ns, r.system_ns, r.peak_memory_bytes,
       r.minor_faults, r.major_faults, r.voluntary_switches, r.involuntary_switches, r.counters,
       r.steal_pct, r.cpu_pressure_pct, r.load, r.governor,
       r.set_aside,
       r.started_at,
       t.revision,
       r.set_aside IS NULL AND NOT t.retired AS counted,
       r.seed,
       nullif(t.workload, '') AS workload,
       r.pair AS pair_id,
       r.sequence AS run,
       CASE WHEN r.interleaved THEN 'interleaved' WHEN t.against IS NOT NULL THEN 'sequential' END
           AS pairing,
       CASE WHEN NOT r.interleaved THEN t.why_sequential END AS why_sequential
FROM run r
JOIN task t ON t.id = r.task
JOIN revision subject ON (subject.session, subject.number) = (t.session, t.revision)
JOIN revision v ON v.session = t.session
    AND v.number = CASE WHEN r.side = 0 THEN coalesce(t.against, t.revision) ELSE t.revision END;

CREATE OR REPLACE VIEW perfctl.runs AS
SELECT session, task, purpose, hypothesis, commit, side, round, agent, tps, wall_ns, user_ns,
       system_ns, peak_memory_bytes, minor_faults, major_faults, voluntary_switches,
       involuntary_switches, counters, steal_pct, cpu_pressure_pct, load, governor, set_aside,
       started_at, revision, counted, seed, workload, pair_id, run, pairing, why_sequential
FROM any_run WHERE NOT warm_up;

CREATE OR REPLACE VIEW perfctl.warm_ups AS
SELECT session, task, purpose, hypothesis, commit, side, agent, tps, wall_ns, started_at, seed,
       workload
FROM any_run WHERE warm_up;

CREATE OR REPLACE VIEW perfctl.readings AS
SELECT r.session, r.task, r.run, r.purpose, r.workload, r.hypothesis, r.revision, r.commit, r.side,
       r.round, r.pair_id, r.counted, m.metric, m.unit, m.better, m.value, m.position = 0 AS is_goal
FROM perfctl.runs r JOIN reading m USING (task, run);
