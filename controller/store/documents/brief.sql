-- What the brief for hypothesis $2 of session $1 is made of. 0 stands for the best open lead.
-- $3 is the proposer's assignment that it is for, or 0.
WITH race AS (
    SELECT r.*, a.place
    FROM assignment a JOIN proposal_race r ON (r.session, r.number) = (a.session, a.race)
    WHERE a.session = $1 AND a.number = $3::bigint
), own AS (
    SELECT *, source = 'profile' AND status = 'pending' AS is_open
    FROM perfctl.hypotheses WHERE session = $1
), subject AS (
    SELECT own.*, h.lead_targets, coalesce(h.revision_alone, h.revision) AS revision,
           encode(h.patch, 'base64') AS patch_base64
    FROM own JOIN hypothesis h USING (session, number)
    WHERE number = $2::bigint OR $2::bigint = 0 AND is_open
    ORDER BY expected_gain_pct DESC NULLS LAST, number LIMIT 1
), best AS (
    SELECT v.commit, v.surveyed, s.status
    FROM session s JOIN revision v ON (v.session, v.number) = (s.id, s.best) WHERE s.id = $1
), profiled AS (
    -- The latest revision on the way to the best one that has a profile.
    SELECT v.number, v.commit
    FROM task t JOIN revision v ON (v.session, v.number) = (t.session, t.revision)
    WHERE t.session = $1 AND purpose = 'trace' AND status = 'done' AND failure IS NULL
      AND NOT retired
      AND (revision = 0 OR revision IN (SELECT revision FROM hypothesis
                                        WHERE session = $1 AND status = 'accepted'))
    ORDER BY v.number DESC LIMIT 1
), attempts AS (
    SELECT v.session, v.number, v.title, v.status, v.reason, v.detail, v.targets, v.gain_pct,
           v.gain_low_pct, v.gain_high_pct, v.created_at,
           v.session = $1 AS is_own,
           related,
           CASE WHEN related AND v.status <> 'accepted' AND length(h.patch) < 4000
                 AND NOT (h.session = $1
                          AND (h.number = $2::bigint OR h.race IN (SELECT number FROM race)) IS TRUE)
                THEN encode(h.patch, 'base64') END AS patch_base64
    FROM project_sessions($1) project (id)
    JOIN hypothesis h ON h.session = project.id
    JOIN LATERAL (SELECT * FROM perfctl.hypotheses v
                  WHERE (v.session, v.number) = (h.session, h.number) OFFSET 0) v ON true
    CROSS JOIN LATERAL (
        SELECT EXISTS (SELECT FROM subject
                       WHERE subject.category = h.category
                          OR ARRAY(SELECT regexp_replace(unnest(subject.targets), '.*::', ''))
                          && ARRAY(SELECT regexp_replace(unnest(h.targets), '.*::', '')))
               AS related) relation
    WHERE h.source <> 'profile' AND h.remembered_session IS NULL
      AND (h.session = $1 OR h.reason <> 'dropped')
)
SELECT json_build_object(
    'session', (SELECT to_json(s) FROM perfctl.sessions s WHERE session = $1),
    'subject', (SELECT to_jsonb(subject) || jsonb_build_object('targets', lead_targets[:4] || targets)
                       -- A rival may have taken the lead's row.
                       || coalesce((SELECT jsonb_build_object('title', title, 'detail', detail,
                                               'targets', targets, 'status', 'pending',
                                               'patch_base64', NULL) FROM race), '{}')
                FROM subject),
    'race', (SELECT json_build_object('place', place, 'size', size, 'rivals', (
                 SELECT coalesce(json_agg(json_build_object('number', h.number, 'title', h.title,
                                     'patch_base64', encode(h.patch, 'base64')) ORDER BY h.number), '[]')
                 FROM hypothesis h WHERE h.session = $1 AND h.family = race.number))
             FROM race),
    -- The subject's candidate and what it was built on, if both have a profile.
    'trial', (SELECT json_build_object('before', v.parent, 'after', v.number)
              FROM subject JOIN revision v ON (v.session, v.number) = ($1, subject.revision)
              WHERE 2 = (SELECT count(DISTINCT revision) FROM task
                         WHERE session = $1 AND revision IN (v.parent, v.number) AND NOT retired
                           AND purpose = 'trace' AND status = 'done' AND failure IS NULL)),
    'leads', (SELECT coalesce(json_agg(own ORDER BY expected_gain_pct DESC NULLS LAST), '[]')
              FROM own WHERE is_open AND number NOT IN (SELECT number FROM subject)),
    'attempts', (SELECT coalesce(json_agg(a ORDER BY is_own DESC, related DESC, created_at DESC,
                                          number DESC), '[]')
                 FROM attempts a),
    -- Medians of the best commit's runs.
    'usage', (SELECT to_json(medians)
              FROM (SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY wall_ns) AS wall_ns,
                           percentile_disc(0.5) WITHIN GROUP (ORDER BY user_ns) AS user_ns,
                           percentile_disc(0.5) WITHIN GROUP (ORDER BY system_ns) AS system_ns,
                           percentile_disc(0.5) WITHIN GROUP (ORDER BY minor_faults) AS minor_faults,
                           percentile_disc(0.5) WITHIN GROUP (ORDER BY major_faults) AS major_faults,
                           percentile_disc(0.5) WITHIN GROUP (ORDER BY peak_memory_bytes)
                               AS peak_memory_bytes
                    FROM perfctl.runs
                    WHERE session = $1 AND commit = (SELECT commit FROM best) AND counted
                      AND workload IS NULL) medians),
    'traced_revision', (SELECT number FROM profiled),
    'profiled_commit', (SELECT commit FROM profiled),
    -- Until the best commit is surveyed, its leads are missing too.
    'profile_is_pending', (SELECT NOT surveyed AND status IN ('running', 'paused') FROM best)
) AS document
