CREATE OR REPLACE VIEW perfctl.hypotheses AS
SELECT h.session,
       h.number,
       h.title,
       h.source,
       h.patch_name AS patch,
       h.status,
       h.reason,
       h.detail,
       h.targets,
       100 * coalesce(h.stated_gain, h.expected_gain) AS expected_gain_pct,
       100 * c.gain AS gain_pct,
       100 * c.gain_low AS gain_low_pct,
       100 * c.gain_high AS gain_high_pct,
       c.pairs,
       h.self_before_ns,
       h.self_after_ns,
       parent.tps * (1 + c.gain) AS tps_after,
       CASE WHEN h.status = 'accepted' THEN v.commit END AS commit,
       parent.tps AS tps_before,
       ranked.tps * coalesce(h.stated_gain, h.expected_gain) AS expected_gain_tps,
       c.memory_before_bytes::bigint, c.memory_after_bytes::bigint,
       h.category,
       h.location,
       ARRAY(SELECT o.number FROM hypothesis o
             WHERE (o.session, o.revision) = (h.session, h.revision) AND o.number <> h.number
             ORDER BY 1) AS together_with,
       h.created_at,
       h.repairs,
       h.remembered_session,
       h.remembered_number,
       (SELECT coalesce(jsonb_agg(jsonb_build_object('gate', gate, 'title', title,
                                                     'outcome', outcome, 'detail', detail,
                                                     'waived', waived)
                                  ORDER BY position), '[]')
        FROM perfctl.gates g
        WHERE (g.session, g.hypothesis) = (h.session, h.number) AND g.is_current) AS gates,
       (SELECT min(k.number) FROM hypothesis k
        JOIN revision kept ON kept.session = k.session
                      AND kept.number IN (k.revision, k.revision_alone)
        WHERE k.session = h.session AND k.status = 'accepted' AND h.status <> 'accepted'
          AND (k.patch = h.patch OR kept.experiment = coalesce(v.experiment, (
              SELECT r.experiment FROM hypothesis m
              JOIN revision r ON (r.session, r.number) = (m.session, m.revision)
              WHERE (m.session, m.number) = (h.remembered_session, h.remembered_number))))
       ) AS kept_as,
       u.unit, u.unit_factor, u.better,
       coalesce((SELECT metrics FROM metric_list m
                 WHERE (m.session, m.revision, m.purpose) = (h.session, h.revision, 'compare')),
                '[]') AS metrics,
       c.pairing,
       h.parents,
       h.race,
       h.improves,
       (SELECT sum(cost_usd::numeric)::float8 FROM assignment a
        WHERE a.session = h.session AND coalesce(a.made, a.hypothesis) = h.number) AS cost_usd
FROM hypothesis h
JOIN session_unit u ON u.session = h.session
LEFT JOIN revision v ON (v.session, v.number) = (h.session, h.revision)
LEFT JOIN revision parent ON (parent.session, parent.number) = (v.session, v.parent)
LEFT JOIN revision ranked ON (ranked.session, ranked.number) = (h.session, h.ranked_on)
-- A second, fresh comparison outranks the first.
LEFT JOIN LATERAL (
    SELECT * FROM comparison_medians c
    WHERE (c.session, c.revision) = (h.session, h.revision) AND c.purpose <> 'final'
      AND c.workload = ''
    ORDER BY c.purpose = 'recheck' DESC LIMIT 1
) c ON true;

CREATE OR REPLACE VIEW perfctl.hypothesis_events AS
SELECT session, number, status, reason, detail, at, id FROM hypothesis_event;
