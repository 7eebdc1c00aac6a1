-- Several proposals for one lead, proposers side by side, second tries, and what they cost.

-- Dollars, for all runs of the proposer together.
ALTER TABLE session ADD cost_limit float8;

-- A lead for which several proposals are asked.
CREATE TABLE proposal_race (
    session text NOT NULL,
    number integer NOT NULL,
    size integer NOT NULL,
    -- The lead. Its first patch takes its row, so the rest are shown this copy.
    hypothesis integer NOT NULL,
    title text NOT NULL,
    detail text,
    targets text[] NOT NULL,
    -- The config's, which SQL cannot read.
    max_proposals integer NOT NULL,
    -- Clients keep this ahead. Once it has passed, the race goes on with what it has.
    attended_until timestamptz NOT NULL,
    PRIMARY KEY (session, number),
    FOREIGN KEY (session, hypothesis) REFERENCES hypothesis
);

ALTER TABLE assignment
    ADD race integer,
    -- Which of its race's proposals it is, from 1.
    ADD place integer,
    -- With is_repair: its patch worked, but was a near miss.
    ADD improves boolean NOT NULL DEFAULT false,
    -- The hypothesis that it gave.
    ADD made integer,
    ADD cost_usd float8;

ALTER TABLE hypothesis
    -- The race that it came from, also by way of repairs, or as the knobs of a proposal.
    ADD family integer,
    -- The near miss that it is a second try at.
    ADD improves integer;

CREATE FUNCTION proposals_cost(own text) RETURNS float8 LANGUAGE sql STABLE
RETURN (SELECT sum(cost_usd::numeric) FROM assignment WHERE session = own);

-- Those that no run has filled or is filling.
CREATE FUNCTION free_places(r proposal_race) RETURNS SETOF integer LANGUAGE sql STABLE AS $$
SELECT generate_series(1, r.size)
EXCEPT SELECT place FROM assignment a WHERE (a.session, a.race) = (r.session, r.number)
                                        AND (is_held(a) OR finished_at IS NOT NULL AND NOT failed)
$$;

-- It has places to fill, and the limits allow that.
CREATE FUNCTION lacks_runs(r proposal_race) RETURNS boolean LANGUAGE sql STABLE AS $$
SELECT EXISTS (SELECT FROM free_places(r))
   AND proposals_made(s.id) < coalesce(s.proposal_limit, r.max_proposals)
   AND coalesce(coalesce(proposals_cost(s.id), 0) < s.cost_limit, true)
   AND (h.source <> 'profile' OR h.status = 'pending')
FROM session s JOIN hypothesis h ON (h.session, h.number) = (s.id, r.hypothesis)
WHERE s.id = r.session
$$;

-- More proposals are being made for it, or will be.
CREATE FUNCTION is_filling(r proposal_race) RETURNS boolean LANGUAGE sql STABLE AS $$
SELECT CASE WHEN r.attended_until > now()
            THEN lacks_runs(r) OR EXISTS (SELECT FROM assignment a WHERE is_held(a)
                                          AND (a.session, a.race) = (r.session, r.number))
            ELSE false END
$$;

-- More proposals for its race are on their way, so it waits.
CREATE FUNCTION awaits_rivals(h hypothesis) RETURNS boolean LANGUAGE sql STABLE AS $$
SELECT h.family IS NOT NULL AND h.status = 'pending' AND NOT h.insisted
   AND EXISTS (SELECT FROM proposal_race r
               WHERE (r.session, r.number) = (h.session, h.family) AND is_filling(r))
$$;

-- An open lead, or a patch of the proposer's that was not accepted and that it has not gone back to.
CREATE OR REPLACE FUNCTION is_opening(h hypothesis) RETURNS boolean LANGUAGE sql STABLE AS $$
SELECT h.source = 'profile' AND h.status = 'pending'
    OR h.source = 'proposer' AND h.status IN ('rejected', 'inconclusive') AND h.patch IS NOT NULL
       AND NOT EXISTS (SELECT FROM assignment a
                       WHERE (a.session, a.hypothesis) = (h.session, h.number)
                         AND a.is_repair AND a.finished_at IS NOT NULL AND NOT a.failed)
$$;

-- A near miss is not tried again once its second try is in the code.
CREATE FUNCTION supersede_near_miss() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE perfctl_data.hypothesis
    SET status = 'rejected', reason = 'duplicate',
        detail = concat_ws(e'\n', format('#%s improves on it, and was accepted.', NEW.number), detail)
    WHERE (session, number) = (NEW.session, NEW.improves) AND status IN ('inconclusive', 'pending');
    RETURN NULL;
END $$;
CREATE TRIGGER supersede AFTER UPDATE OF status ON hypothesis
    FOR EACH ROW WHEN (NEW.status = 'accepted' AND NEW.improves IS NOT NULL)
    EXECUTE FUNCTION supersede_near_miss();
