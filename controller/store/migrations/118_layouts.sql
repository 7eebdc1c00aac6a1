-- Comparisons that luck of layout could have decided, for all of their workloads. The others have
-- no row.

CREATE TABLE layout_choice (
    session text NOT NULL,
    revision integer NOT NULL,
    purpose text NOT NULL,
    -- Each pair runs fresh layouts. Otherwise there can be none, and `bar` is the least that counts.
    are_fresh boolean NOT NULL,
    bar float8 NOT NULL,
    note text NOT NULL,
    PRIMARY KEY (session, revision, purpose),
    FOREIGN KEY (session, revision) REFERENCES revision
);
