-- How each gate stands in each trial, and waivers that name their gates.

CREATE TABLE gate (
    session text NOT NULL,
    hypothesis integer NOT NULL,
    -- The trial's candidate; 0 if none could be made.
    revision integer NOT NULL,
    position integer NOT NULL,
    gate text NOT NULL,
    title text NOT NULL,
    outcome text NOT NULL CHECK (outcome IN
        ('passed', 'failed', 'unsure', 'running', 'skipped', 'not_reached')),
    detail text,
    -- While it is running: the purpose of the work that it waits for.
    awaits text,
    holds boolean NOT NULL DEFAULT false,
    waived boolean NOT NULL DEFAULT false,
    PRIMARY KEY (session, hypothesis, revision, position),
    FOREIGN KEY (session, hypothesis) REFERENCES hypothesis
);

-- The gates that a person has waived for this hypothesis.
ALTER TABLE hypothesis ADD waivers text[] NOT NULL DEFAULT '{}';

-- The rest fills both in for the trials of schema 106.

-- The fields of a protobuf message. `wire` is what follows a field's key, and `content` is that
-- without the length of a string or a message. Migration 110 uses it too, and drops it.
CREATE FUNCTION pb_fields(message bytea)
RETURNS TABLE (number integer, type integer, wire bytea, content bytea) LANGUAGE plpgsql AS $$
DECLARE
    at integer := 0;
    start integer;
    size numeric;
BEGIN
    WHILE at < length(message) LOOP
        number := (get_byte(message, at) & 127) >> 3;
        type := get_byte(message, at) & 7;
        IF get_byte(message, at) > 127 THEN -- no key here is longer than two bytes
            at := at + 1;
            number := number + 16 * get_byte(message, at);
        END IF;
        at := at + 1;
        start := at;
        size := 0;
        WHILE type IN (0, 2) AND (at = start OR get_byte(message, at - 1) > 127) LOOP
            size := size + (get_byte(message, at) & 127) * 128::numeric ^ (at - start);
            at := at + 1;
        END LOOP;
        size := CASE type WHEN 0 THEN 0 WHEN 1 THEN 8 WHEN 2 THEN size END;
        content := substr(message, at + 1, size::integer);
        at := at + size;
        wire := substr(message, start + 1, at - start);
        ASSERT at <= length(message);
        RETURN NEXT;
    END LOOP;
END $$;

CREATE FUNCTION protobuf_field(message bytea, wanted integer) RETURNS bytea LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT content FROM pb_fields(message) WHERE number = wanted LIMIT 1);
EXCEPTION WHEN data_exception OR assert_failure THEN
    RETURN NULL; -- A damaged config harms only its own session.
END $$;

-- A hold stored only its first reason. The others are in its text.
CREATE FUNCTION holders_of(reason text, detail text) RETURNS text[] LANGUAGE sql AS $$
SELECT array_remove(ARRAY[
    CASE WHEN reason = 'hard_coded' THEN 'behavior' END,
    CASE WHEN reason = 'outside_state' OR reason = 'hard_coded'
          AND detail ~ 'But (the gain (may rest on|does not show while)|its very first run)'
         THEN 'outside' END,
    CASE WHEN reason = 'clock_mismatch' OR reason IN ('hard_coded', 'outside_state')
          AND detail ~ 'The printed gain should save' THEN 'clock' END], NULL)
$$;

UPDATE hypothesis h SET waivers = (
    SELECT holders_of(reason, detail) FROM hypothesis_event e
    WHERE (e.session, e.number, e.status) = (h.session, h.number, 'investigate')
    ORDER BY id LIMIT 1)
WHERE approved;
ALTER TABLE hypothesis DROP approved;

WITH rules AS MATERIALIZED (
    SELECT id, protobuf_field(protobuf_field(config, 5), 3) = 'wall' AS is_wall,
           coalesce(protobuf_field(behavior, 1), protobuf_field(behavior, 2)) IS NOT NULL AS checks,
           protobuf_field(behavior, 3) IS NOT NULL AS verifies
    FROM session, protobuf_field(config, 6) behavior WHERE kind = 'optimize'
), trial AS MATERIALIZED (
    SELECT h.*, rules.is_wall, rules.checks, rules.verifies, v.number AS candidate, v.targets_fell,
           holders_of(h.reason, h.detail) AS holders,
           h.status IN ('accepted', 'investigate') OR h.waivers <> '{}' OR v.movement IS NOT NULL
               OR work.status ? 'recheck' AS past_holds,
           work.status AS work, verdicts.*
    FROM hypothesis h JOIN rules ON rules.id = h.session
    LEFT JOIN revision v ON (v.session, v.number) = (h.session, h.revision)
        AND coalesce(h.reason, '') NOT IN ('does_not_apply', 'protected_path'),
    LATERAL (SELECT coalesce(jsonb_object_agg(purpose, status ORDER BY id), '{}') AS status
             FROM task t WHERE (t.session, t.revision) = (v.session, v.number)) work,
    LATERAL (SELECT jsonb_object_agg(purpose, verdict) AS verdict,
                    jsonb_object_agg(purpose, format(
                        '%s%s: %s%% in %s pairs.', upper(left(verdict, 1)),
                        replace(substr(verdict, 2), '_', ' '),
                        to_char(100 * gain, 'FMS999999999990.0'), pairs)) AS figures
             FROM comparison c WHERE (c.session, c.revision) = (v.session, v.number)) verdicts
    WHERE h.remembered_session IS NULL
      AND (v.number IS NOT NULL AND h.applied_ahead_on IS NULL
           OR h.reason IN ('does_not_apply', 'protected_path', 'same_binary'))
), judged AS (
    SELECT t.*, g.*, t.work ->> g.purpose AS task, t.verdict ->> g.purpose AS own_verdict
    FROM trial t, LATERAL (VALUES
        (1, 'apply', 'Applies', NULL, 'It fits, and touches no protected path.', NULL),
        (2, 'build', 'Builds', 'build', 'The build succeeded.', NULL),
        (3, 'behavior', 'Same results', CASE WHEN t.verifies THEN 'check' ELSE 'compare' END,
         'Every run''s results equal the baseline''s.',
         CASE WHEN NOT t.checks AND t.work ->> 'check' IS DISTINCT FROM 'failed'
              THEN 'No digest or files are set.' END),
        (4, 'tests', 'Tests', 'verify', 'The verify command passed.',
         CASE WHEN NOT t.verifies THEN 'No verify command is set.' END),
        (5, 'speed', 'Speed', 'compare', NULL, NULL),
        (6, 'outside', 'Outside state', 'watch', 'A run reaches nothing new outside its folder.',
         CASE WHEN t.past_holds AND (t.work ->> 'watch' IS DISTINCT FROM 'done'
                                     OR t.detail ~ 'outside the run''s folder was not made')
              THEN 'A run could not be watched.' END),
        (7, 'clock', 'Clock', NULL, 'The agent''s clock does not contradict it.',
         CASE WHEN t.is_wall THEN 'The figure is the agent''s own clock.' END),
        (8, 'profile', 'Profile', 'trace_build', 'Its targets take less time.',
         CASE WHEN t.targets_fell IS NULL AND (t.status = 'accepted' OR t.work ? 'recheck')
              THEN 'There were no two traces to compare.' END),
        (9, 'recheck', 'Holds again', 'recheck', NULL, NULL)
    ) g (position, gate, gate_title, purpose, if_passed, if_skipped)
    WHERE g.gate <> 'recheck' OR t.work ? 'recheck'
), decided AS (
    SELECT *, CASE
        WHEN gate = ANY (holders) THEN 'unsure'
        WHEN gate = ANY (waivers) OR if_skipped IS NOT NULL THEN 'skipped'
        WHEN gate = 'apply' THEN CASE WHEN candidate IS NULL THEN 'failed' ELSE 'passed' END
        WHEN (gate, reason) IN (('build', 'same_binary'), ('behavior', 'behavior_changed'))
             AND candidate IS NOT NULL THEN 'failed'
        WHEN gate IN ('outside', 'clock') THEN CASE WHEN past_holds THEN 'passed' END
        WHEN gate = 'profile' THEN CASE targets_fell WHEN true THEN 'passed'
                                                     WHEN false THEN 'unsure' END
        WHEN if_passed IS NULL AND own_verdict IS NOT NULL
             THEN CASE own_verdict WHEN 'faster' THEN 'passed' WHEN 'inconclusive' THEN 'unsure'
                                   ELSE 'failed' END
        WHEN task = 'failed' THEN CASE WHEN reason <> 'behavior_changed'
                                        AND (gate, purpose) <> ('behavior', 'compare')
                                       THEN 'failed' END
        WHEN task = 'done' AND if_passed IS NOT NULL THEN 'passed'
        WHEN task IS NOT NULL THEN 'running' END AS outcome
    FROM judged
)
INSERT INTO gate (session, hypothesis, revision, position, gate, title, outcome, detail, awaits,
                  holds, waived)
SELECT session, number, coalesce(candidate, 0), position, gate, gate_title,
       coalesce(outcome, 'not_reached'),
       CASE WHEN outcome IS NULL OR outcome = 'running' THEN NULL
            WHEN gate = ANY (holders) THEN 'It has a doubt, which the verdict tells.'
            WHEN gate = ANY (waivers) THEN 'A person waived this check.'
            WHEN outcome = 'skipped' THEN if_skipped
            WHEN if_passed IS NULL AND own_verdict IS NOT NULL THEN figures ->> purpose
            WHEN outcome = 'passed' THEN if_passed
            WHEN outcome = 'unsure' THEN 'Its targets do not explain the gain.'
            ELSE split_part(detail, e'\n', 1) END,
       CASE WHEN outcome = 'running' THEN purpose END,
       gate = ANY (holders), gate = ANY (waivers)
FROM decided;

DROP FUNCTION protobuf_field, holders_of;
