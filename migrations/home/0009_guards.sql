-- Guards that a group takes after its acceptance, and finding the groups that have failed.

-- What `amend` has changed: laid over the group's document whenever that is read.
ALTER TABLE settle.progress ADD amendment jsonb;

-- For `list`: the few groups that people look for among the many that went well. A group with a
-- winner is left out, because its other jobs are expected to fail or be cancelled.
DROP INDEX settle.progress_troubled;
CREATE INDEX progress_troubled ON settle.progress (id)
    WHERE verdict = 'rejected' OR unknown > 0 OR (winner IS NULL AND (rejected > 0 OR cancelled > 0));
