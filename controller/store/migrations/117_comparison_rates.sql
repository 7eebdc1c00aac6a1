-- A session's trials share its false accept rate.

-- The rate at which its verdict was reached; null for that of its revision.
ALTER TABLE comparison ADD false_accept float8;
