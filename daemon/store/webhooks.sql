-- name: declare_webhooks
SELECT settle.declare_webhooks(:node, :declared);

-- fragment: longest_backoff_s
600

-- name: claim_deliveries
-- They are due again once their attempts must have ended, in case this daemon dies. One that is due
-- later than any backoff could make it was dated by a wrong clock.
UPDATE settle.delivery SET attempts = attempts + 1,
    due_at = now() + :timeout_ms::bigint * interval '1 ms' + interval '5 s'
WHERE webhook = :webhook AND number = ANY ((ARRAY(
        SELECT number FROM settle.delivery WHERE webhook = :webhook AND due_at <= now()
        ORDER BY due_at LIMIT :room FOR UPDATE SKIP LOCKED)
    || ARRAY(
        SELECT number FROM settle.delivery
        WHERE webhook = :webhook AND due_at > now() + 2 * {{longest_backoff_s}} * interval '1 s'
        ORDER BY due_at LIMIT :room FOR UPDATE SKIP LOCKED))[1 : :room])
RETURNING webhook, number, id, body;

-- name: delete_delivery
DELETE FROM settle.delivery WHERE webhook = :webhook AND number = :number AND id = :id;

-- name: put_off_delivery
UPDATE settle.delivery SET failure = :failure,
    due_at = now() + least(2 ^ least(attempts - 1, 10), {{longest_backoff_s}})
        * (0.75 + random() / 4) * interval '1 s'
WHERE webhook = :webhook AND number = :number AND id = :id;

-- name: webhook_backlogs
SELECT name, backlog, oldest_at, dropped, failure FROM settle.webhooks;
