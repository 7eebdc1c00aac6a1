-- Several proposals for one lead.

-- More proposals for its race are on their way, so it waits.
CREATE FUNCTION awaits_rivals(h hypothesis) RETURNS boolean LANGUAGE sql STABLE RETURN false;
