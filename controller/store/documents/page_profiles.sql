-- $1 the labels that must match, as JSON; from $2 until $3, in $4 buckets.
WITH matching AS NOT MATERIALIZED (
    SELECT * FROM continuous_profile
    WHERE labels @> $1::jsonb AND started_at >= $2::timestamptz AND started_at < $3::timestamptz
), buckets AS (
    SELECT width_bucket(date_part('epoch', started_at), date_part('epoch', $2),
                        date_part('epoch', $3), $4::integer) - 1 AS bucket,
           count(*) AS intervals, sum(samples) AS samples, sum(cpu_ns) AS cpu_ns,
           sum(cpu_ns) / 1e9 / nullif(date_part('epoch', sum(finished_at - started_at)), 0) AS cores
    FROM matching GROUP BY 1
)
SELECT json_build_object(
    'buckets', ARRAY(SELECT b FROM buckets b ORDER BY bucket),
    -- Each key's newest values first, so that one with many does not crowd the others out.
    'known_labels', ARRAY(SELECT label FROM (
                              SELECT key || '=' || value AS label
                              FROM (SELECT labels, max(started_at) AS at FROM matching GROUP BY 1) m,
                                   jsonb_each_text(labels)
                              GROUP BY key, value
                              ORDER BY row_number() OVER (PARTITION BY key ORDER BY max(at) DESC, value), 1
                              LIMIT 60) offered
                          ORDER BY 1),
    'latest_at', (SELECT max(started_at) FROM continuous_profile),
    'edition', (SELECT sum(intervals) || '-' || sum(cpu_ns) FROM buckets)
) AS document
