CREATE OR REPLACE VIEW perfctl.agents AS
SELECT p.name, p.roles, p.host, p.architecture, p.version, p.connected_at, p.labels,
       CASE WHEN p.key IS NULL THEN peer_standing(p)
            WHEN p.draining THEN CASE WHEN t.id IS NULL THEN 'drained' ELSE 'draining' END
            WHEN p.presence <> 'connected' THEN p.presence
            WHEN t.id IS NULL THEN 'idle'
            ELSE 'busy' END AS status,
       t.id AS task, t.session, t.label AS task_label, p.seen_at AS last_contact_at, p.noise_pct,
       p.os, p.kernel, p.libc, p.cpu_model, p.cpu_count, p.memory_bytes, p.joined_at,
       p.ticket_expires_at AS token_expires_at, p.revoked_at
FROM peer p
LEFT JOIN LATERAL (SELECT id, session, label FROM task
                   WHERE status = 'running' AND agent = p.name LIMIT 1) t ON true
WHERE p.kind = 'agent' AND NOT (p.is_local AND p.key IS NULL);

CREATE OR REPLACE VIEW perfctl.users AS
SELECT name, peer_standing(p) AS status, joined_at, ticket_expires_at AS token_expires_at, revoked_at
FROM peer p
WHERE kind = 'user';
