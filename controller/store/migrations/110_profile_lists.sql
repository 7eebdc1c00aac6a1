-- A profile task names its kinds, and its result is one list of profiles: see task.proto.

-- Their sessions order these again.
UPDATE task SET status = 'canceled', finished_at = now()
WHERE kind = 'trace' AND status IN ('queued', 'running');

CREATE FUNCTION pb_byte(value integer) RETURNS bytea LANGUAGE sql AS $$
    SELECT set_byte('\x00', 0, value) $$;

CREATE FUNCTION pb_varint(value integer) RETURNS bytea LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE WHEN value < 128 THEN pb_byte(value)
                ELSE pb_byte(value & 127 | 128) || pb_varint(value >> 7) END;
END $$;

CREATE FUNCTION pb_field(number integer, content bytea) RETURNS bytea LANGUAGE sql STRICT AS $$
    SELECT pb_byte(number * 8 + 2) || pb_varint(length(content)) || content $$;

-- The fields whose numbers are in `old`, under those in `new`; NULL if there is none.
CREATE FUNCTION pb_pick(message bytea, old integer[], new integer[] DEFAULT NULL) RETURNS bytea
LANGUAGE sql AS $$
    SELECT string_agg(pb_byte(coalesce(new[array_position(old, number)], number) * 8 + type)
                      || wire, '' ORDER BY ordinality)
    FROM pb_fields(message) WITH ORDINALITY WHERE number = ANY (old) $$;

-- The samples (3) and the trace (1, 2, 4 to 7) go before the other kinds (9) and the notes (8).
DO $$
DECLARE
    stored record;
BEGIN
    FOR stored IN SELECT id, result FROM task WHERE kind = 'trace' LOOP
        BEGIN
            UPDATE task SET result = pb_pick(stored.result, '{1,2,3,4,5,6}') || pb_field(13,
                coalesce(pb_field(9, pb_field(1, 'cpu') || pb_pick(content, '{3}', '{2}')), '')
                || pb_field(9, pb_field(1, 'trace')
                               || pb_pick(content, '{1,2,4,5,6,7}', '{2,6,7,8,3,9}'))
                || coalesce(pb_pick(content, '{8,9}'), ''))
            FROM pb_fields(stored.result) WHERE id = stored.id AND number = 13 AND content <> '';
        EXCEPTION WHEN data_exception OR assert_failure THEN
            NULL; -- A damaged result stays as it is, and harms only its own session.
        END;
    END LOOP;
END $$;

DROP FUNCTION pb_pick, pb_field, pb_varint, pb_byte, pb_fields;
