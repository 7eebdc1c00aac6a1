-- Alternatives race before one of them gets a trial, and measure hosts of one kind share the work.

ALTER TABLE hypothesis
    -- Shared by proposals for one lead, of which one is wanted.
    ADD race integer,
    -- A packed Search. The hypothesis has no patch or settings until a race has chosen them.
    ADD search bytea,
    -- The best revision at its last retry.
    ADD retried_on integer,
    DROP CONSTRAINT hypothesis_source_check,
    ADD CHECK (source IN ('profile', 'patch', 'proposer', 'tuning', 'knob'));

ALTER TABLE revision ADD changed_lines integer NOT NULL DEFAULT 0;

-- One choice of values in a search, on top of the revision `parent`.
CREATE TABLE entrant (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    session text NOT NULL,
    hypothesis integer NOT NULL,
    parent integer NOT NULL,
    -- As in loop/search.h.
    choice integer[] NOT NULL,
    -- Null if none could be made.
    revision integer,
    -- Why there is none, or why its trial did not end well.
    reason text,
    refusal text,
    UNIQUE (session, hypothesis, parent, choice),
    FOREIGN KEY (session, hypothesis) REFERENCES hypothesis
);

ALTER TABLE task
    -- Any host of its session's pool may do it.
    ADD pooled boolean NOT NULL DEFAULT false,
    -- How many fresh layouts were set apart for it, if it is pooled.
    ADD layouts integer;

-- The baseline went wrong on these, though it runs on the session's own measure host.
ALTER TABLE session ADD unfit_agents text[] NOT NULL DEFAULT '{}';

-- The session's measure host, and the others of its kind that are there. Until it has one, all.
CREATE FUNCTION pool_of(own text) RETURNS SETOF peer LANGUAGE sql STABLE AS $$
SELECT p.* FROM perfctl_data.session s
JOIN perfctl_data.peer p ON p.kind = 'agent' AND 'measure' = ANY (p.roles)
JOIN perfctl_data.peer m ON (m.kind, m.name) = ('agent', coalesce(s.measure_agent, p.name))
WHERE s.id = own AND p.presence = 'connected' AND p.key IS NOT NULL AND NOT p.draining
  AND p.name <> ALL (s.unfit_agents)
  AND (p.labels, p.architecture, p.os, p.libc, p.cpu_model, p.cpu_extensions, p.cpu_count)
      IS NOT DISTINCT FROM
      (m.labels, m.architecture, m.os, m.libc, m.cpu_model, m.cpu_extensions, m.cpu_count)
  AND coalesce(abs(p.memory_bytes - m.memory_bytes) <= m.memory_bytes / 10, true)
$$;
