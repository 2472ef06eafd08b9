import { createRoot } from "react-dom/client";
import { asCallError, signIn } from "./api/rpc";
import { App } from "./app";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/pages.css";

/** A link may end in #token=SECRET. A browser sends a fragment to no server. */
async function followSignInLink(): Promise<string | undefined> {
  const token = /^#token=(.+)$/.exec(location.hash)?.[1];
  if (!token) return undefined;
  history.replaceState(null, "", "#/");
  return signIn(token).then(
    () => undefined,
    (thrown: unknown) => asCallError(thrown).message,
  );
}

addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());

void followSignInLink().then((trouble) => {
  createRoot(document.getElementById("root") ?? document.body).render(<App trouble={trouble} />);
});
