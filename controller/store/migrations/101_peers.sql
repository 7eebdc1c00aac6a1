-- The private tables begin here. Users read schema perfctl instead, whose views are in views/.

CREATE SCHEMA perfctl;

-- A user or an agent.
CREATE TABLE peer (
    kind text NOT NULL CHECK (kind IN ('user', 'agent')),
    name text NOT NULL,
    roles text[] NOT NULL,
    labels jsonb NOT NULL DEFAULT '{}',
    -- Started by a local controller.
    is_local boolean NOT NULL DEFAULT false,
    draining boolean NOT NULL DEFAULT false,

    -- Null from its enrollment until it joins, and after it is revoked.
    key text UNIQUE,
    -- The public half of the key in its unused token.
    ticket text UNIQUE,
    ticket_expires_at timestamptz,
    joined_at timestamptz,
    revoked_at timestamptz,

    presence text NOT NULL DEFAULT 'away' CHECK (presence IN ('connected', 'away', 'left')),
    connected_at timestamptz,
    seen_at timestamptz,

    -- What an agent tells of itself and its host.
    version text,
    host text,
    -- Equal for agents that take turns on one host lock.
    machine text,
    architecture text,
    os text,
    kernel text,
    libc text,
    cpu_model text,
    cpu_march text,
    cpu_extensions text[] NOT NULL DEFAULT '{}',
    cpu_count integer,
    memory_bytes bigint,
    toolchain text,
    -- How much one run varied in its last measurement.
    noise_pct float8,

    UNIQUE (kind, name)
);

-- A function of a row has its body in quotes. With a parsed one (RETURN, BEGIN ATOMIC), PostgreSQL
-- 15.20 refuses later migrations of that row's table.
CREATE FUNCTION peer_standing(p peer) RETURNS text LANGUAGE sql STABLE AS $$
SELECT CASE WHEN p.key IS NOT NULL THEN 'joined'
            WHEN p.ticket_expires_at > now() THEN 'invited'
            WHEN p.revoked_at IS NOT NULL THEN 'revoked'
            ELSE 'expired' END
$$;
