import { type FormEvent, useState } from "react";
import { refreshAll } from "../api/live";
import { asCallError, signIn } from "../api/rpc";
import { Note, Text } from "../parts/basics";

export function SignInPage({ trouble }: { trouble?: string }) {
  const [message, setMessage] = useState(trouble);
  const submit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const token = new FormData(event.currentTarget).get("token") as string;
    signIn(token.trim()).then(refreshAll, (thrown: unknown) =>
      setMessage(asCallError(thrown).message),
    );
  };
  return (
    <main className="alone">
      <form className="card body" onSubmit={submit}>
        <h1>
          <img src="icon.svg" alt="" /> Settle
        </h1>
        <label className="field">
          <span>Token</span>
          <input name="token" type="password" autoComplete="current-password" required autoFocus />
        </label>
        <div role="alert">
          {message && (
            <Note tone="bad">
              <Text>{message}</Text>
            </Note>
          )}
        </div>
        <button className="primary">Sign in</button>
        <p className="faint">
          An operator makes one with <code>settle token NAME</code>. It signs this browser in for 12
          hours.
        </p>
      </form>
    </main>
  );
}
