-- Group keys that outlive their reports.

-- Whether the key goes with the report. For older groups the daemon reads that from the document.
ALTER TABLE settle.progress ADD retain_stated boolean NOT NULL DEFAULT false;

-- What remains of a group once its report has expired or been forgotten. Its row of settle.spec
-- stays too, without the document: that holds the key and the fingerprint. A column that
-- settle.progress also has means the same here.
CREATE TABLE settle.key_record (
    id              uuid        NOT NULL PRIMARY KEY,
    verdict_at      timestamptz,
    settled_at      timestamptz NOT NULL,
    expires_at      timestamptz,           -- the key is kept at least until then; NULL: for ever
    priority        integer     NOT NULL,
    round           integer     NOT NULL,
    winner          integer,
    reason_job      integer,
    total           integer     NOT NULL,
    fulfilled       integer     NOT NULL,
    rejected        integer     NOT NULL,
    cancelled       integer     NOT NULL,
    applied         integer     NOT NULL,
    undone          integer     NOT NULL,
    retain_stated   boolean     NOT NULL,
    erased          text        NOT NULL CONSTRAINT erasure_is_known
                                CHECK (erased IN ('expired', 'forgotten')),
    queue           text COLLATE "C" NOT NULL,
    verdict         text        NOT NULL,
    reason_code     text,
    reason_sqlstate text,
    target_names    text        NOT NULL   -- JSON
);
CREATE INDEX key_record_age ON settle.key_record (settled_at) WHERE NOT retain_stated;
CREATE INDEX key_record_expiring ON settle.key_record (expires_at) WHERE retain_stated;
CREATE INDEX key_record_troubled ON settle.key_record (id)
    WHERE verdict = 'rejected' OR rejected > 0 OR cancelled > 0;

-- The `differs` of a replay's report, as JSON; NULL if that is empty.
ALTER TABLE settle.request ADD differs text;

-- Of the job keys that an earlier version claimed, the home can name the owners of its own.
UPDATE settle.job_key k SET owner = s.submitter, installation = (SELECT id FROM settle.installation)
FROM settle.spec s WHERE s.id = k.group_id AND k.installation IS NULL;
