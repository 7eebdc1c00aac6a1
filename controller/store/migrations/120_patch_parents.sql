-- A patch that fails alone is tested with those that it was made on top of.

ALTER TABLE hypothesis
    -- As in project/patch/lineage.h. Another patch is its parent if that gives what this one needs.
    ADD needs text[] NOT NULL DEFAULT '{}',
    ADD gives text[] NOT NULL DEFAULT '{}',
    -- The hypotheses that its trial applies before it, in that order.
    ADD parents integer[] NOT NULL DEFAULT '{}';

-- Whether a child that lists it among its parents has to bring it in, and may.
CREATE FUNCTION is_lent(h hypothesis) RETURNS boolean LANGUAGE sql STABLE AS $$
SELECT h.status <> 'accepted' AND coalesce(h.reason NOT IN ('dropped', 'reverted'), true)
$$;

-- The start of its verdict, if it was tested with others.
CREATE FUNCTION parents_remark(child hypothesis) RETURNS text LANGUAGE sql STABLE AS $$
SELECT coalesce('Tested together with ' || (
    SELECT string_agg('#' || p.number, ', ' ORDER BY p.number) FROM hypothesis p
    WHERE p.session = child.session AND p.number = ANY (child.parents) AND is_lent(p)) || '. ', '')
$$;
