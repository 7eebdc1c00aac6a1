-- Its patch as a commit in the session's mirror. Null until the patch first fits.
ALTER TABLE hypothesis ADD COLUMN patch_commit text;
