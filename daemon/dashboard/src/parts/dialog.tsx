// An action: what it will do, then one call however often it is confirmed, then what came of it.
import {
  createContext,
  type FormEvent,
  type ReactNode,
  useContext,
  useEffect,
  useRef,
  useState,
} from "react";
import { refreshAll } from "../api/live";
import { asCallError, type CallError } from "../api/rpc";
import type { Action } from "../api/types";
import { actionText } from "../words";
import { Note, Text, Time } from "./basics";
import { latestAction, type Subject } from "./subject";

export interface Field {
  name: string;
  label: string;
  hint?: string;
  /** One of these must be chosen. */
  options?: Record<string, string>;
  /** What it must look like, if it is a number. A browser's own field would drop a comma. */
  pattern?: string;
}

export type Values = Record<string, string | undefined>;

export interface Plan {
  /** On the button that opens it, and on the one that confirms it. */
  verb: string;
  subject: Subject;
  title: string;
  will: ReactNode;
  danger?: boolean;
  fields?: Field[];
  /** Must be safe to call again after a failure. */
  run: (values: Values) => Promise<ReactNode>;
}

export type Draft = Omit<Plan, "verb" | "subject">;

const Open = createContext<(plan: Plan) => void>(() => undefined);

/** The plan is made at the click, so what is confirmed is what the reader was shown. */
export function ActionButton(props: { verb: string; subject: Subject; plan: () => Draft }) {
  const { verb, subject, plan } = props;
  const open = useContext(Open);
  return (
    <button className="action" onClick={() => open({ verb, subject, ...plan() })}>
      {verb}
    </button>
  );
}

function Input({ field }: { field: Field }) {
  if (field.options) {
    return (
      <fieldset>
        <legend>{field.label}</legend>
        {Object.entries(field.options).map(([value, text]) => (
          <label key={value}>
            <input type="radio" name={field.name} value={value} required /> {text}
          </label>
        ))}
      </fieldset>
    );
  }
  return (
    <label className="field">
      <span>{field.label}</span>
      <input
        name={field.name}
        autoComplete="off"
        placeholder={field.hint}
        {...(field.pattern
          ? {
              pattern: field.pattern,
              inputMode: "decimal",
              title: "Digits, with a point for a fraction",
            }
          : {})}
      />
    </label>
  );
}

function Trouble({ error, doubt }: { error: CallError; doubt: boolean }) {
  return (
    <Note tone={doubt ? "warn" : "bad"}>
      <strong>{doubt ? "This may or may not have been carried out." : "Nothing was done."}</strong>
      <p>
        <Text>{error.message}</Text>
      </p>
      {doubt && error.leavesDoubt && <p>Confirming again first looks at whether it was.</p>}
    </Note>
  );
}

function Overtaken({ by, doubt }: { by?: Action; doubt: boolean }) {
  return (
    <Note tone="warn">
      <strong>
        {doubt ? "It was not sent again" : "Nothing was done"}: things have changed since this
        dialog opened.
      </strong>
      {by && (
        <p>
          <Time of={by.at} />, <Text>{by.caller}</Text>: {actionText(by)}.
        </p>
      )}
      <p>Close this, and look at the page again.</p>
    </Note>
  );
}

function Dialog({ plan, closed }: { plan: Plan; closed: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const busy = useRef(false);
  const [state, setState] = useState<{
    working?: boolean;
    outcome?: ReactNode;
    error?: CallError;
    doubt?: boolean;
  }>({});
  // The latest action when the dialog opened, as its time; undefined if that could not be read.
  const before = useRef<Promise<string | undefined>>();
  useEffect(() => {
    before.current = latestAction(plan.subject).then(
      (action) => action?.at ?? "",
      () => undefined,
    );
    dialog.current?.addEventListener("close", closed);
    dialog.current?.addEventListener("cancel", (event) => busy.current && event.preventDefault());
    dialog.current?.showModal();
  }, []);

  const findChange = async (doubt: boolean) => {
    const known = await before.current;
    const [latest, same] = await Promise.all([
      latestAction(plan.subject),
      plan.subject.isAsShown(),
    ]);
    const acted = known !== undefined && known !== (latest?.at ?? "");
    before.current = Promise.resolve(known ?? latest?.at ?? "");
    return acted || !same ? <Overtaken by={acted ? latest : undefined} doubt={doubt} /> : undefined;
  };

  const confirm = async (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    if (busy.current || state.outcome) return;
    busy.current = true;
    const values = Object.fromEntries(new FormData(event.currentTarget)) as Values;
    setState({ working: true, doubt: state.doubt });
    const doubt = state.doubt ?? false;
    let sent = false;
    try {
      const change = await findChange(doubt);
      sent = !change;
      setState({ outcome: change ?? (await plan.run(values)) });
    } catch (thrown) {
      const error = asCallError(thrown);
      setState({ error, doubt: doubt || (sent && error.leavesDoubt) });
    }
    busy.current = false;
    refreshAll();
  };
  // The second half of a double click must land on neither button.
  const firstClickOnly = (event: { detail: number; preventDefault: () => void }) => {
    if (event.detail > 1) event.preventDefault();
    return event.detail <= 1;
  };

  return (
    <dialog ref={dialog} aria-labelledby="dialog-title">
      <form onSubmit={(event) => void confirm(event)}>
        <h2 id="dialog-title">
          <Text>{plan.title}</Text>
        </h2>
        {!state.outcome && <div className="will">{plan.will}</div>}
        {!state.outcome && plan.fields?.map((field) => <Input key={field.name} field={field} />)}
        <div role="status">
          {state.outcome}
          {state.error && <Trouble error={state.error} doubt={state.doubt ?? false} />}
        </div>
        <footer>
          <button
            type="button"
            key={state.outcome ? "close" : "back"}
            disabled={state.working}
            autoFocus={Boolean(state.outcome)}
            onClick={(event) => firstClickOnly(event) && dialog.current?.close()}
          >
            {state.outcome ? "Close" : "Go back"}
          </button>
          {!state.outcome && (
            <button
              className={plan.danger ? "primary danger" : "primary"}
              onClick={firstClickOnly}
              aria-disabled={state.working}
            >
              {state.working ? "Working…" : plan.verb}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

/** Holds the dialog, which outlasts the button that opened it. */
export function Dialogs({ children }: { children: ReactNode }) {
  const [plan, setPlan] = useState<Plan>();
  const closed = () => {
    setPlan(undefined);
    // The button that opened it may be gone.
    if (!document.activeElement?.matches(".action")) {
      document.querySelector("main")?.focus({ preventScroll: true });
    }
  };
  return (
    <Open.Provider value={setPlan}>
      {children}
      {plan && <Dialog plan={plan} closed={closed} />}
    </Open.Provider>
  );
}
