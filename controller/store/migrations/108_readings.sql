-- A run yields readings, work is keyed by purpose and workload, and a pair has an id.

-- The empty name is the benchmark itself.
ALTER TABLE task ADD workload text NOT NULL DEFAULT '';
ALTER TABLE comparison ADD workload text NOT NULL DEFAULT '',
    DROP CONSTRAINT comparison_pkey, ADD PRIMARY KEY (session, revision, purpose, workload);

CREATE TABLE reading (
    task bigint NOT NULL,
    run integer NOT NULL,
    -- The reading at 0 is the goal, whose rate is the run's tps.
    position integer NOT NULL,
    metric text NOT NULL,
    unit text NOT NULL,
    better text NOT NULL CHECK (better IN ('higher', 'lower')),
    value float8 NOT NULL,
    PRIMARY KEY (task, run, position),
    FOREIGN KEY (task, run) REFERENCES run
);

INSERT INTO reading
SELECT task, sequence, figure.*
FROM run, LATERAL (VALUES (0, 'throughput', '1/s', 'higher', tps),
                          (1, 'wall', 'ns', 'lower', wall_ns),
                          (2, 'cpu', 'ns', 'lower', user_ns + system_ns),
                          (3, 'memory', 'bytes', 'lower', peak_memory_bytes)) figure;

-- Shared by the two runs of a pair, and growing in the order measured. Null for any other run.
CREATE SEQUENCE pair_id;
ALTER TABLE run ADD pair bigint;

-- The one place where runs become pairs.
CREATE FUNCTION form_pairs(own bigint) RETURNS void LANGUAGE sql AS $$
WITH whole AS MATERIALIZED (
    SELECT round, nextval('perfctl_data.pair_id') AS id
    FROM (SELECT round FROM perfctl_data.run
          WHERE task = own AND NOT warm_up AND set_aside IS NULL
          GROUP BY round HAVING count(*) = 2 AND count(DISTINCT side) = 2 ORDER BY round) rounds)
UPDATE perfctl_data.run r SET pair = whole.id FROM whole
WHERE (r.task, r.round) = (own, whole.round) AND NOT warm_up AND set_aside IS NULL
$$;

SELECT count(form_pairs(id)) FROM (SELECT id FROM task WHERE against IS NOT NULL ORDER BY id) paired;
