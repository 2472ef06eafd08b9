// Listening to AbortSignals. Each gets one listener, however many calls share it, so that Node.js
// does not warn of a leak.

const listeners = new WeakMap<AbortSignal, Set<() => void>>();

function listenersOf(signal: AbortSignal): Set<() => void> {
  const known = listeners.get(signal);
  if (known) return known;
  const added = new Set<() => void>();
  listeners.set(signal, added);
  signal.addEventListener("abort", () => added.forEach((listener) => listener()));
  return added;
}

/** Calls `listener` when the signal fires, or now if it has. Returns what stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  const all = signal && listenersOf(signal).add(listener);
  return () => all?.delete(listener);
}
