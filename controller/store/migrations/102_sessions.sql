-- Sessions, the commits that they work on, and what they leave behind.

CREATE TABLE session (
    id text PRIMARY KEY CHECK (id ~ '^[0-9a-f]{8}$'),
    kind text NOT NULL CHECK (kind IN ('optimize', 'compare', 'track', 'bisect')),
    name text NOT NULL,
    -- The name of a series, which measures commits, as clients add them, against its revision 0.
    series text,
    repository text NOT NULL,
    author_name text,
    author_email text,
    started_by text,
    client_host text,

    config_path text NOT NULL,
    config bytea NOT NULL,
    -- Copied from the config, for the views.
    transactions bigint,
    rule text,
    min_gain float8,
    false_accept float8,

    -- How far it goes.
    target_tps float8,
    target_gain float8,
    waits_for_patches boolean NOT NULL DEFAULT false,
    retest boolean NOT NULL DEFAULT false,
    -- How many assignments may end in all; null for the config's figure.
    proposal_limit integer,
    -- The budget runs out when spent_ns reaches spend_until_ns. Time is added at each step.
    budget_ns bigint,
    spend_until_ns bigint,
    spent_ns bigint NOT NULL DEFAULT 0,
    spent_at timestamptz NOT NULL DEFAULT now(),

    status text NOT NULL CHECK (status IN
        ('running', 'paused', 'target_reached', 'gap_remaining', 'failed', 'canceled')),
    detail text,
    best integer NOT NULL DEFAULT 0,
    -- What it has nothing to do without. Any step, and anything that a user does, clears this.
    awaits text CHECK (awaits IN ('proposer', 'patches')),
    awaited_hypothesis integer,
    -- Counts what users did to it, so that a step decided before one of those is not stored.
    interventions bigint NOT NULL DEFAULT 0,

    -- Each is set when the first task that it concerns is claimed.
    architecture text,
    build_agent text,
    toolchain text,
    measure_agent text,
    -- Its TPS figures come from a host that is gone.
    needs_baseline boolean NOT NULL DEFAULT false,

    -- The branch shows edition `published`; every change that it should show adds one.
    edition bigint NOT NULL DEFAULT 0,
    published bigint NOT NULL DEFAULT 0,
    branch_commit text,
    branch_pack text,

    created_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz,
    -- Set by `perfctl gc`: its source and builds may be gone, so it can never run again.
    closed_at timestamptz
);
CREATE INDEX ON session (repository, created_at);
CREATE INDEX ON session (id) WHERE status = 'running' OR edition > published;
CREATE INDEX ON session (name, series, created_at) WHERE series IS NOT NULL;
-- Lists of sessions are read a page at a time, newest first.
CREATE INDEX ON session (created_at, id);
CREATE INDEX ON session (name, created_at, id);
CREATE INDEX ON session (status, created_at, id);
-- Lets /metrics count without reading the rows.
CREATE INDEX ON session (kind, status);

-- The time that is not yet in spent_ns.
CREATE FUNCTION running_ns(s session) RETURNS bigint LANGUAGE sql STABLE AS $$
SELECT CASE WHEN s.status = 'running'
            THEN greatest(0, extract(epoch FROM now() - s.spent_at) * 1e9)::bigint ELSE 0 END
$$;

CREATE FUNCTION may_spend(s session) RETURNS boolean LANGUAGE sql STABLE AS $$
SELECT s.status = 'running' AND coalesce(s.spent_ns + running_ns(s) < s.spend_until_ns, true)
$$;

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
    -- Equal for candidates that make the same change to the same files under the same benchmark.
    experiment text,
    PRIMARY KEY (session, number)
);
CREATE INDEX ON revision (commit) WHERE number = 0;
CREATE INDEX ON revision (experiment);

-- The sessions of the same config file: in the same folder, or from the same commit in a clone.
CREATE FUNCTION project_sessions(own text) RETURNS SETOF text LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT other.id
    FROM session s JOIN session other USING (repository, config_path)
    WHERE s.id = own
    UNION
    SELECT other.id
    FROM session s
    JOIN revision base ON (base.session, base.number) = (s.id, 0)
    JOIN revision twin ON twin.commit = base.commit AND twin.number = 0
    JOIN session other ON other.id = twin.session AND other.config_path = s.config_path
    WHERE s.id = own;
END;

-- What a series knows of a revision besides.
CREATE TABLE series_commit (
    session text NOT NULL,
    revision integer NOT NULL,
    subject text NOT NULL,
    committed_at timestamptz NOT NULL,
    -- How many first parents lead to it; null from a shallow clone.
    depth bigint,
    status text NOT NULL DEFAULT 'pending' CHECK (status IN
        ('pending', 'measured', 'build_failed', 'run_failed', 'timeout')),
    detail text,
    -- When its comparison ends: after so many pairs, or once it is clearly on one side of a gain.
    pairs integer,
    threshold float8,
    -- It is also compared with its revision's parent, and both are traced.
    blamed boolean NOT NULL DEFAULT false,
    -- Set at a change point: the new level's gain over the one before.
    change float8,
    PRIMARY KEY (session, revision),
    FOREIGN KEY (session, revision) REFERENCES revision
);
CREATE INDEX ON series_commit (session, revision) WHERE status = 'pending';

CREATE TABLE artifact (
    session text NOT NULL REFERENCES session,
    name text NOT NULL,
    blob text NOT NULL,
    is_folder boolean NOT NULL,
    path text,
    freed_at timestamptz,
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
