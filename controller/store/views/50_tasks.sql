CREATE OR REPLACE VIEW perfctl.tasks AS
SELECT t.id, t.session, t.kind, t.purpose, v.hypothesis, v.commit, t.label, t.status, t.agent,
       t.attempts, t.detail, t.busy_ns, t.created_at, t.started_at, t.finished_at, t.role, t.labels,
       CASE WHEN t.status <> 'queued' THEN NULL
            WHEN t.waiting_for IS NOT NULL THEN t.waiting_for
            WHEN t.trouble IS NOT NULL THEN 'another try, after trouble on ' || t.trouble
            WHEN t.role = 'measure' AND s.measure_agent IS NOT NULL
            THEN 'its turn on its measure host ' || s.measure_agent
            WHEN t.preferred_agent IS NOT NULL
                 AND t.queued_at + t.preferred_for_ns / 1000 * interval '1 us' > now()
            THEN format('its turn on %s, which has the build that it starts from', t.preferred_agent)
            -- With whatever keeps it from some agents of its role.
            ELSE concat('its turn on an agent with the role ', t.role,
                        ' and ' || nullif(array_to_string(t.labels, ', '), ''),
                        (SELECT ' on ' || s.architecture FROM peer p
                         WHERE t.role = ANY (p.roles) AND p.architecture <> s.architecture LIMIT 1),
                        (SELECT ' that has the same compilers as ' || s.build_agent FROM peer p
                         WHERE t.role = 'build' AND t.role = ANY (p.roles)
                           AND p.toolchain <> s.toolchain LIMIT 1),
                        CASE WHEN t.ahead AND t.role <> 'measure'
                             THEN ', on another machine than ' || s.measure_agent END)
       END AS waiting_for,
       nullif(t.workload, '') AS workload
FROM task t
JOIN session s ON s.id = t.session
JOIN revision v ON (v.session, v.number) = (t.session, t.revision);
