-- Self time spent blocked. Null in a profile that was stored without it.
ALTER TABLE profile_function ADD idle bigint;

-- It could not be measured, and may be the cause instead of the blamed commit.
ALTER TABLE series_commit ADD is_suspect boolean NOT NULL DEFAULT false;

-- Only the client knew those of earlier searches, so any that its depth does not rule out is one.
UPDATE series_commit k SET is_suspect = true
FROM series_commit blamed
JOIN revision v ON (v.session, v.number) = (blamed.session, blamed.revision)
LEFT JOIN series_commit parent ON (parent.session, parent.revision) = (v.session, v.parent)
WHERE blamed.session = k.session AND blamed.blamed AND NOT k.blamed
  AND k.status NOT IN ('pending', 'measured')
  AND (k.depth >= blamed.depth OR k.depth <= parent.depth) IS NOT TRUE;
