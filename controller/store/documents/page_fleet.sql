SELECT json_build_object(
    'agents', ARRAY(SELECT a FROM perfctl.agents a ORDER BY a.status IN ('revoked', 'expired'), name),
    'queued', (SELECT count(*) FROM task WHERE status = 'queued'),
    'queue', ARRAY(SELECT q
                   FROM (SELECT t.id, t.session, s.name AS project, t.kind, t.role, t.label,
                                t.attempts, shown.waiting_for, t.queued_at
                         FROM task t JOIN perfctl.tasks shown USING (id)
                         JOIN session s ON s.id = t.session
                         WHERE t.status = 'queued' ORDER BY t.id LIMIT 100) q
                   ORDER BY id)
) AS document
