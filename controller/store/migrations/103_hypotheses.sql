-- Hypotheses, and where they come from: built-in tunings and the proposer.

CREATE TABLE hypothesis (
    session text NOT NULL REFERENCES session,
    number integer NOT NULL,
    -- What makes it the same hypothesis when it is offered again.
    fingerprint text NOT NULL,
    title text NOT NULL,
    source text NOT NULL CHECK (source IN ('profile', 'patch', 'proposer', 'tuning')),
    patch_name text,
    patch bytea,
    status text NOT NULL DEFAULT 'pending' CHECK (status IN
        ('pending', 'testing', 'accepted', 'rejected', 'inconclusive', 'investigate')),
    reason text,
    detail text,
    targets text[] NOT NULL DEFAULT '{}',
    -- Of the lead that a proposer wrote its patch for.
    lead_targets text[] NOT NULL DEFAULT '{}',
    category text,
    location text,
    stated_gain float8,
    expected_gain float8,
    ranked_on integer,
    -- Its patch applied when it was ranked. One that needs another first has to wait.
    applies boolean NOT NULL DEFAULT false,
    -- The best revision on which its patch was applied before its turn, with success or not.
    applied_ahead_on integer,
    -- Tested even though the target is reached.
    insisted boolean NOT NULL DEFAULT false,
    -- A person has waived what held it.
    approved boolean NOT NULL DEFAULT false,
    -- Inconclusive patches get one more try, together, and then share a revision.
    revision integer,
    retried boolean NOT NULL DEFAULT false,
    revision_alone integer,
    self_before_ns bigint,
    self_after_ns bigint,
    -- The proposer's failed patch that this one repairs, and how many failed before it in all.
    repairs integer,
    failures integer NOT NULL DEFAULT 0,
    retest boolean NOT NULL DEFAULT false,
    -- Where it got the verdict that it was given without a trial.
    remembered_session text,
    remembered_number integer,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (session, number),
    UNIQUE (session, fingerprint)
);
CREATE INDEX ON hypothesis (session, revision);
-- Lets /metrics count without reading the rows.
CREATE INDEX ON hypothesis (status) WHERE source <> 'profile';

CREATE FUNCTION next_hypothesis(own text) RETURNS integer LANGUAGE sql STABLE
RETURN (SELECT coalesce(max(number), 0) + 1 FROM hypothesis WHERE session = own);

CREATE TABLE hypothesis_event (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    session text NOT NULL,
    number integer NOT NULL,
    status text NOT NULL,
    reason text,
    detail text,
    at timestamptz NOT NULL DEFAULT now(),
    FOREIGN KEY (session, number) REFERENCES hypothesis
);
CREATE INDEX ON hypothesis_event (session, number);

CREATE FUNCTION note_hypothesis_status() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' OR NEW.status <> OLD.status THEN
        INSERT INTO perfctl_data.hypothesis_event (session, number, status, reason, detail)
        VALUES (NEW.session, NEW.number, NEW.status, NEW.reason, NEW.detail);
        UPDATE perfctl_data.session SET edition = edition + 1
        WHERE id = NEW.session AND NEW.status <> 'testing';
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER note_status AFTER INSERT OR UPDATE OF status ON hypothesis
    FOR EACH ROW EXECUTE FUNCTION note_hypothesis_status();

-- What a session made of each built-in tuning: a hypothesis, or the reason to skip it.
CREATE TABLE tuning (
    session text NOT NULL REFERENCES session,
    name text NOT NULL,
    rank integer NOT NULL,
    title text NOT NULL,
    hypothesis integer,
    skipped text,
    -- The names of those that it takes the place of, once accepted.
    displaces text[] NOT NULL,
    -- What it compiles for, if that is a CPU.
    cpu text,
    keep text,
    PRIMARY KEY (session, name),
    UNIQUE (session, hypothesis),
    FOREIGN KEY (session, hypothesis) REFERENCES hypothesis
);

-- One run of the proposer, by one client.
CREATE TABLE assignment (
    session text NOT NULL,
    number integer NOT NULL,
    hypothesis integer NOT NULL,
    is_repair boolean NOT NULL,
    revision integer NOT NULL,
    holder bigint NOT NULL,
    lease_until timestamptz NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    -- Null also for one that was interrupted.
    finished_at timestamptz,
    PRIMARY KEY (session, number),
    FOREIGN KEY (session, hypothesis) REFERENCES hypothesis
);

-- A client is at work on it.
CREATE FUNCTION is_held(a assignment) RETURNS boolean LANGUAGE sql STABLE AS $$
SELECT a.finished_at IS NULL AND a.lease_until > now()
$$;

CREATE FUNCTION proposals_made(own text) RETURNS bigint LANGUAGE sql STABLE
RETURN (SELECT count(*) FROM assignment WHERE session = own AND finished_at IS NOT NULL);

-- An open lead, or a rejected patch of the proposer's that it has not been asked to repair.
CREATE FUNCTION is_opening(h hypothesis) RETURNS boolean LANGUAGE sql STABLE AS $$
SELECT h.source = 'profile' AND h.status = 'pending'
    OR h.source = 'proposer' AND h.status = 'rejected' AND h.patch IS NOT NULL
       AND NOT EXISTS (SELECT FROM assignment a
                       WHERE (a.session, a.hypothesis) = (h.session, h.number)
                         AND a.is_repair AND a.finished_at IS NOT NULL)
$$;
