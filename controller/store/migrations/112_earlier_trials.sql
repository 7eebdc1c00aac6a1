-- The trials of one change count together.

ALTER TABLE revision
    -- Those that came before this one without showing a gain, in words; null if there were none.
    ADD earlier_trials text,
    -- The share of the session's false_accept that they leave to this one.
    ADD false_accept_share float8 NOT NULL DEFAULT 1;

CREATE INDEX ON hypothesis (session) WHERE status = 'accepted';
