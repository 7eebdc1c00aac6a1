ALTER TABLE run ADD interleaved boolean NOT NULL DEFAULT false;
ALTER TABLE task ADD why_sequential text;
UPDATE task SET why_sequential = 'an earlier release made them' WHERE against IS NOT NULL;
