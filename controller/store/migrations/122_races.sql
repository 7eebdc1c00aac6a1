-- Alternatives race before one of them gets a trial.

ALTER TABLE hypothesis
    -- Shared by proposals for one lead, of which one is wanted.
    ADD race integer,
    -- In place of a patch or settings, until a race has chosen them: a packed Search.
    ADD search bytea,
    DROP CONSTRAINT hypothesis_source_check,
    ADD CHECK (source IN ('profile', 'patch', 'proposer', 'tuning', 'knob'));
