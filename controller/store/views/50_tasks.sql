CREATE OR REPLACE VIEW perfctl.tasks AS
SELECT t.id, t.session, t.kind, t.purpose, v.hypothesis, v.commit, t.label, t.status, t.agent,
       t.attempts, t.detail, t.busy_ns, t.created_at, t.started_at, t.finished_at, t.role, t.labels,
       CASE WHEN t.status <> 'queued' THEN NULL
            WHEN t.waiting_for IS NOT NULL THEN t.waiting_for
            WHEN t.trouble IS NOT NULL THEN 'another try, after trouble on ' || t.trouble
            ELSE 'its turn on an agent with the role ' || t.role
                 || coalesce(' and ' || nullif(array_to_string(t.labels, ', '), ''), '')
       END AS waiting_for,
       nullif(t.workload, '') AS workload
FROM task t
JOIN revision v ON (v.session, v.number) = (t.session, t.revision);
