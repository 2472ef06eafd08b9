// Places an order and prints its id. Ctrl-C aborts it through an AbortController.
import { connect } from "node:net";
import { createInterface } from "node:readline";

async function call(method, params) {
  const socket = connect(process.env.SETTLE_SOCKET ?? "/run/settle/settle.sock");
  socket.end(JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }) + "\n");
  for await (const line of createInterface({ input: socket })) {
    const { result, error } = JSON.parse(line);
    if (error) throw new Error(error.message);
    return result;
  }
  throw new Error("the connection was lost: it is safe to send the same request again");
}

// Resolves with the report even after an abort, because a job may have committed all the same.
async function run(group, signal) {
  const { key } = group;
  signal.throwIfAborted();
  await call("submit", { group, wait: "accepted" });
  const aborted = new Promise((resolve) => {
    if (signal.aborted) resolve();
    signal.addEventListener("abort", resolve, { once: true });
  });
  const settled = call("wait", { key });
  const abort = () => call("abort", { key, reason: String(signal.reason) });
  await Promise.race([settled, aborted.then(abort)]);
  return settled;
}

const controller = new AbortController();
process.once("SIGINT", () => controller.abort("the user pressed Ctrl-C"));

const job = { sql: "INSERT INTO orders(item) VALUES ($1) RETURNING id", params: ["tea"] };
const report = await run({ key: "order-1", deadline: "30s", jobs: [job] }, controller.signal);
if (report.jobs[0].effect === "applied") {
  console.log("placed order", report.jobs[0].result.rows[0][0]);
} else {
  console.error("no order was placed:", report.reason.message);
  process.exitCode = 1;
}
