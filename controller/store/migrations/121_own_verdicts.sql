-- While a patch is tested again with a parent, the verdict that it had before.

ALTER TABLE hypothesis ADD prior_reason text, ADD prior_detail text, ADD prior_revision integer;
