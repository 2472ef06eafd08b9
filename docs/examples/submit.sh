#!/bin/sh
# Places an order and prints the daemon's answer. socat waits for it for up to -t seconds.
# shellcheck disable=SC2016
echo '{"jsonrpc":"2.0","id":1,"method":"submit","params":{"group":{"key":"order-1","jobs":[{"sql":"INSERT INTO orders(item) VALUES ($1) RETURNING id","params":["tea"]}]}}}' | socat -t 60 - "UNIX-CONNECT:${SETTLE_SOCKET:-/run/settle/settle.sock}"
