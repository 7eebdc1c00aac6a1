-- The guarded metrics of each trial, and of the final comparison.

-- As in task.proto.
ALTER TABLE reading ADD is_result boolean NOT NULL DEFAULT false,
    ADD in_goal boolean NOT NULL DEFAULT false;

CREATE TABLE metric (
    session text NOT NULL,
    revision integer NOT NULL,
    purpose text NOT NULL,
    position integer NOT NULL,
    workload text NOT NULL,
    name text NOT NULL,
    unit text NOT NULL,
    better text NOT NULL CHECK (better IN ('higher', 'lower')),
    before float8,
    after float8,
    change float8,
    change_low float8,
    change_high float8,
    -- The logarithm of how many times worse it got.
    loss float8,
    guard text NOT NULL,
    allowed float8,
    outcome text NOT NULL,
    doubt text,
    PRIMARY KEY (session, revision, purpose, position),
    FOREIGN KEY (session, revision) REFERENCES revision
);
