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

COMMENT ON VIEW perfctl.tasks IS 'Every piece of work that was ordered from an agent.';
COMMENT ON COLUMN perfctl.tasks.id IS 'As `perfctl task log` takes it.';
COMMENT ON COLUMN perfctl.tasks.session IS 'The session that ordered it.';
COMMENT ON COLUMN perfctl.tasks.kind IS 'What the agent does: build, verify, measure, watch or trace.';
COMMENT ON COLUMN perfctl.tasks.purpose IS 'What the session needs it for.';
COMMENT ON COLUMN perfctl.tasks.hypothesis IS 'Whose candidate it works on; null for the baseline.';
COMMENT ON COLUMN perfctl.tasks.commit IS 'The commit that it works on.';
COMMENT ON COLUMN perfctl.tasks.label IS 'The task in words.';
COMMENT ON COLUMN perfctl.tasks.status IS 'queued, running, done, failed or canceled.';
COMMENT ON COLUMN perfctl.tasks.agent IS 'The name of the agent that holds it, or that ended it.';
COMMENT ON COLUMN perfctl.tasks.attempts IS 'How often it was given to an agent.';
COMMENT ON COLUMN perfctl.tasks.detail IS 'Why it failed.';
COMMENT ON COLUMN perfctl.tasks.busy_ns IS 'Time at work, without waiting or transfers.';
COMMENT ON COLUMN perfctl.tasks.created_at IS 'When it was ordered.';
COMMENT ON COLUMN perfctl.tasks.started_at IS 'When its last attempt began.';
COMMENT ON COLUMN perfctl.tasks.finished_at IS 'When it ended.';
COMMENT ON COLUMN perfctl.tasks.role IS 'The role that an agent needs to take it.';
COMMENT ON COLUMN perfctl.tasks.labels IS 'The labels that it needs too, each as name=value.';
COMMENT ON COLUMN perfctl.tasks.waiting_for IS 'While it is queued: what it waits for, in words.';
