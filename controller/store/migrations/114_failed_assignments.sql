-- The proposer did not run to a good end, which says nothing of the lead or patch that it was given.
ALTER TABLE assignment ADD COLUMN failed boolean NOT NULL DEFAULT false;

-- An open lead, or a rejected patch of the proposer's that it has not tried to repair.
CREATE OR REPLACE FUNCTION is_opening(h hypothesis) RETURNS boolean LANGUAGE sql STABLE AS $$
SELECT h.source = 'profile' AND h.status = 'pending'
    OR h.source = 'proposer' AND h.status = 'rejected' AND h.patch IS NOT NULL
       AND NOT EXISTS (SELECT FROM assignment a
                       WHERE (a.session, a.hypothesis) = (h.session, h.number)
                         AND a.is_repair AND a.finished_at IS NOT NULL AND NOT a.failed)
$$;
