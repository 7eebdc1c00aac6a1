-- What sets one hypothesis's trial apart from another's. The defaults are a patch's.

ALTER TABLE hypothesis
    -- Higher ones are tried first, whatever their expected gain.
    ADD priority integer NOT NULL DEFAULT 0,
    -- It changes functions, which a profile can rank and two traces can compare.
    ADD has_targets boolean NOT NULL DEFAULT true,
    -- It is given up unless it is ahead by min_gain after this many pairs.
    ADD first_look_pairs integer,
    -- In place of a patch: what it sets in perfctl.tuning.yaml, each as NAME=value.
    ADD settings text[],
    -- The body of its commit, in place of a patch's own.
    ADD message text;

UPDATE hypothesis h
SET priority = -1, has_targets = false, first_look_pairs = 20,
    settings = ARRAY[t.name || '=' || coalesce(t.cpu, 'true')],
    message = e'To keep the gain without perfctl:\n' || t.keep
FROM tuning t WHERE (t.session, t.hypothesis) = (h.session, h.number);

ALTER TABLE tuning DROP cpu;
