-- Where time goes: in a session's revisions, and in a process that is profiled continuously.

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

-- One interval of `perfctl profile --continuous`.
CREATE TABLE continuous_profile (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Chosen by the profiler, so that an interval that is sent twice is stored once.
    token text NOT NULL UNIQUE,
    labels jsonb NOT NULL,
    host text NOT NULL,
    pid integer NOT NULL,
    program text NOT NULL,
    started_at timestamptz NOT NULL,
    finished_at timestamptz NOT NULL CHECK (finished_at >= started_at),
    samples bigint NOT NULL,
    cpu_ns bigint NOT NULL,
    hottest text,
    -- The packed profile. An interval without samples has none.
    blob text
);
CREATE INDEX ON continuous_profile (started_at);
CREATE INDEX ON continuous_profile USING gin (labels jsonb_path_ops);
