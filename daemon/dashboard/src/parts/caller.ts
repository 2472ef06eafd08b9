// What the daemon has last said of itself and of who is signed in.
import { createContext, useContext } from "react";
import type { Info } from "../api/types";

export const InfoContext = createContext<Info | undefined>(undefined);

export function useInfo(): Info {
  const info = useContext(InfoContext);
  if (!info) throw new Error("a page is shown before the daemon has answered");
  return info;
}

/** Whether the caller may change what belongs to `user`; without one, what takes an admin. */
export function useMayChange(user?: string): boolean {
  const { caller } = useInfo();
  return caller.changes === "all" || (caller.changes === "own" && caller.user === user);
}
