-- How a session's rates read in the user's unit, unless that is plain TPS. The first task that
-- measured it holds this, with the median rate of its first side, since results are stored without
-- the session's lock.
ALTER TABLE task ADD goal text, ADD unit text, ADD unit_factor float8,
    ADD better text CHECK (better IN ('higher', 'lower')), ADD first_tps float8;
CREATE UNIQUE INDEX ON task (session) WHERE unit_factor IS NOT NULL;
