-- The queue, and what was measured.

CREATE TABLE task (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    session text NOT NULL,
    revision integer NOT NULL,
    against integer,
    purpose text NOT NULL,
    kind text NOT NULL,
    label text NOT NULL,
    spec bytea NOT NULL,
    -- Ordered in case it will be needed; its session does not wait for it yet.
    ahead boolean NOT NULL DEFAULT false,

    -- Who may do it. Labels are "name=value", of its own role and of the session's measure host.
    role text NOT NULL,
    labels text[] NOT NULL DEFAULT '{}',
    measure_labels text[] NOT NULL DEFAULT '{}',
    -- The agent whose build state it can start from, and how long that is worth waiting for.
    preferred_agent text,
    preferred_for_ns bigint,
    waiting_for text,

    -- Its lease is not here: that runs on the controller's clock, so renewing it writes nothing.
    status text NOT NULL DEFAULT 'queued' CHECK (status IN
        ('queued', 'running', 'done', 'failed', 'canceled')),
    agent text,
    agent_instance bigint,
    attempts integer NOT NULL DEFAULT 0,
    stopping boolean NOT NULL DEFAULT false,
    -- Attempts that ended with their agent lost, and with an agent's own trouble.
    losses integer NOT NULL DEFAULT 0,
    troubles integer NOT NULL DEFAULT 0,
    troubled_agents text[] NOT NULL DEFAULT '{}',
    troubled_since timestamptz,
    trouble text,

    result bytea,
    log text,
    busy_ns bigint,
    failure text,
    failed_side integer,
    detail text,
    -- Its failure ended the session.
    fatal boolean NOT NULL DEFAULT false,
    -- A failure that `resume` has set aside, so that the work is tried again.
    retired boolean NOT NULL DEFAULT false,
    -- Of a finished build.
    identity text,
    clean boolean,
    untraceable text,
    -- Where a candidate's files hold the result that is expected of it.
    known_answer text,
    built_with text,

    created_at timestamptz NOT NULL DEFAULT now(),
    queued_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    finished_at timestamptz,
    FOREIGN KEY (session, revision) REFERENCES revision
);
CREATE INDEX ON task (session, revision);
CREATE INDEX ON task (id) WHERE status = 'queued';
CREATE INDEX ON task (agent) WHERE status = 'running';
CREATE INDEX ON task (id) WHERE status = 'running' AND stopping;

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
    seed bigint,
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
