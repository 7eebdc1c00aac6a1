-- A patch that only joins the queue calls for no new edition. Its verdict does, or the session's
-- next stop. Otherwise adding many would rewrite the record of them all for each.
CREATE OR REPLACE FUNCTION note_hypothesis_status() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' OR NEW.status <> OLD.status THEN
        INSERT INTO perfctl_data.hypothesis_event (session, number, status, reason, detail)
        VALUES (NEW.session, NEW.number, NEW.status, NEW.reason, NEW.detail);
        UPDATE perfctl_data.session SET edition = edition + 1
        WHERE id = NEW.session AND NEW.status <> 'testing'
          AND NOT (TG_OP = 'INSERT' AND NEW.patch IS NOT NULL AND NEW.status = 'pending');
    END IF;
    RETURN NULL;
END $$;
