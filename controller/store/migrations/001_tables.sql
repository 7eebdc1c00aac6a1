-- The private tables. Users read the views in schema perfctl instead.

CREATE TABLE peer (
    key text PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('user', 'agent')),
    name text NOT NULL,
    roles text[] NOT NULL,
    host text,
    architecture text,
    version text,
    connected_at timestamptz,
    UNIQUE (kind, name)
);

CREATE TABLE session (
    id text PRIMARY KEY CHECK (id ~ '^[0-9a-f]{8}$'),
    kind text NOT NULL CHECK (kind IN ('optimize', 'compare')),
    name text NOT NULL,
    repository text NOT NULL,
    config_path text NOT NULL,
    config bytea NOT NULL,
    transactions bigint,
    author_name text,
    author_email text,
    status text NOT NULL CHECK (status IN
        ('running', 'paused', 'target_reached', 'gap_remaining', 'failed', 'canceled')),
    detail text,
    target_tps float8,
    target_gain float8,
    -- The budget runs out when spent_ns reaches spend_until_ns. Time is added at each step.
    budget_ns bigint,
    spend_until_ns bigint,
    spent_ns bigint NOT NULL DEFAULT 0,
    spent_at timestamptz NOT NULL DEFAULT now(),
    best integer NOT NULL DEFAULT 0,
    -- Counts what users did to it, so that a step decided before one of those is not stored.
    interventions bigint NOT NULL DEFAULT 0,
    -- The branch shows edition `published`; every change that it should show adds one.
    edition bigint NOT NULL DEFAULT 0,
    published bigint NOT NULL DEFAULT 0,
    branch_commit text,
    branch_pack text,
    created_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE INDEX ON session (repository, created_at);
CREATE INDEX ON session (id) WHERE status = 'running' OR edition > published;

-- The time that is not yet in spent_ns.
CREATE FUNCTION running_ns(s session) RETURNS bigint LANGUAGE sql STABLE
RETURN CASE WHEN s.status = 'running'
            THEN greatest(0, extract(epoch FROM now() - s.spent_at) * 1e9)::bigint ELSE 0 END;

-- A commit that a session works on: 0 is the baseline, the others are candidates.
CREATE TABLE revision (
    session text NOT NULL REFERENCES session,
    number integer NOT NULL,
    parent integer,
    hypothesis integer,
    commit text NOT NULL,
    tree text NOT NULL,
    changes text,
    deleted bytea NOT NULL DEFAULT '',
    changes_run_files boolean NOT NULL DEFAULT false,
    -- The baseline's median, times the gains that lead here.
    tps float8,
    wall_ns float8,
    surveyed boolean NOT NULL DEFAULT false,
    targets_fell boolean,
    movement text,
    PRIMARY KEY (session, number)
);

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
    category text,
    location text,
    stated_gain float8,
    expected_gain float8,
    ranked_on integer,
    -- Its patch applied when it was ranked. One that needs another first has to wait.
    applies boolean NOT NULL DEFAULT false,
    -- Tested even though the target is reached.
    insisted boolean NOT NULL DEFAULT false,
    -- A person has waived the clock check.
    approved boolean NOT NULL DEFAULT false,
    -- Inconclusive patches get one more try, together, and then share a revision.
    revision integer,
    retried boolean NOT NULL DEFAULT false,
    revision_alone integer,
    self_before_ns bigint,
    self_after_ns bigint,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (session, number),
    UNIQUE (session, fingerprint)
);
CREATE INDEX ON hypothesis (session, revision);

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

CREATE TABLE task (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    session text NOT NULL,
    revision integer NOT NULL,
    against integer,
    purpose text NOT NULL,
    kind text NOT NULL,
    role text NOT NULL,
    label text NOT NULL,
    spec bytea NOT NULL,
    status text NOT NULL DEFAULT 'queued' CHECK (status IN
        ('queued', 'running', 'done', 'failed', 'canceled')),
    agent text,
    agent_instance bigint,
    attempts integer NOT NULL DEFAULT 0,
    lease_until timestamptz,
    stopping boolean NOT NULL DEFAULT false,
    -- A failure that `resume` has set aside, so that the work is tried again.
    retired boolean NOT NULL DEFAULT false,
    result bytea,
    failure text,
    failed_side integer,
    detail text,
    identity text,
    clean boolean,
    untraceable text,
    log text,
    busy_ns bigint,
    created_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    finished_at timestamptz,
    FOREIGN KEY (session, revision) REFERENCES revision
);
CREATE INDEX ON task (session, revision);
CREATE INDEX ON task (id) WHERE status = 'queued';
CREATE INDEX ON task (agent) WHERE status = 'running';

CREATE TABLE run (
    task bigint NOT NULL REFERENCES task,
    sequence integer NOT NULL,
    side integer NOT NULL,
    round integer NOT NULL,
    warm_up boolean NOT NULL,
    set_aside text,
    tps float8 NOT NULL CHECK (tps > 0 AND tps < 'Infinity'),
    started_at timestamptz NOT NULL,
    wall_ns bigint NOT NULL,
    user_ns bigint NOT NULL,
    system_ns bigint NOT NULL,
    peak_memory_bytes bigint NOT NULL,
    minor_faults bigint NOT NULL,
    major_faults bigint NOT NULL,
    voluntary_switches bigint NOT NULL,
    involuntary_switches bigint NOT NULL,
    counters jsonb NOT NULL,
    steal_pct float8,
    cpu_pressure_pct float8,
    load float8,
    governor text,
    PRIMARY KEY (task, sequence)
);

CREATE TABLE comparison (
    session text NOT NULL,
    revision integer NOT NULL,
    purpose text NOT NULL,
    against integer NOT NULL,
    verdict text NOT NULL,
    pairs integer NOT NULL,
    gain float8 NOT NULL,
    gain_low float8,
    gain_high float8,
    decided_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (session, revision, purpose),
    FOREIGN KEY (session, revision) REFERENCES revision
);

CREATE TABLE profile_function (
    session text NOT NULL,
    revision integer NOT NULL,
    name text NOT NULL,
    category text NOT NULL,
    file text,
    line integer,
    calls bigint NOT NULL,
    total bigint NOT NULL,
    self bigint NOT NULL,
    active_pct float8,
    sampled_pct float8,
    FOREIGN KEY (session, revision) REFERENCES revision
);
CREATE INDEX ON profile_function (session, revision);

CREATE TABLE profile_category (
    session text NOT NULL,
    revision integer NOT NULL,
    rank integer NOT NULL,
    name text NOT NULL,
    self bigint NOT NULL,
    active_pct float8,
    sampled_pct float8,
    disagrees boolean NOT NULL,
    per_tx float8,
    PRIMARY KEY (session, revision, rank),
    FOREIGN KEY (session, revision) REFERENCES revision
);

CREATE TABLE artifact (
    session text NOT NULL REFERENCES session,
    name text NOT NULL,
    blob text NOT NULL,
    is_folder boolean NOT NULL,
    path text,
    PRIMARY KEY (session, name)
);

-- What a session tells whoever watches it. Notes and warnings also go into its report.
CREATE TABLE event (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    session text NOT NULL REFERENCES session,
    kind text NOT NULL CHECK (kind IN ('progress', 'note', 'warning')),
    text text NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON event (session, id);
