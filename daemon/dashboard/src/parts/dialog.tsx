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
import { Note, Text } from "./basics";

export interface Field {
  name: string;
  label: string;
  hint?: string;
  /** One of these must be chosen. */
  options?: Record<string, string>;
  /** It is a number, in such steps. */
  step?: string;
}

export type Values = Record<string, string | undefined>;

export interface Plan {
  /** On the button that opens it, and on the one that confirms it. */
  verb: string;
  title: string;
  will: ReactNode;
  danger?: boolean;
  fields?: Field[];
  /** Must be safe to call again after a failure. */
  run: (values: Values) => Promise<ReactNode>;
}

const Open = createContext<(plan: Plan) => void>(() => undefined);

/** The plan is made at the click, so what is confirmed is what the reader was shown. */
export function ActionButton({ verb, plan }: { verb: string; plan: () => Omit<Plan, "verb"> }) {
  const open = useContext(Open);
  return (
    <button className="action" onClick={() => open({ verb, ...plan() })}>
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
        {...(field.step ? { type: "number", min: 0, step: field.step } : {})}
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
      {error.leavesDoubt && <p>It is safe to try again: it will not be done twice.</p>}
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
  useEffect(() => {
    dialog.current?.addEventListener("close", closed);
    dialog.current?.addEventListener("cancel", (event) => busy.current && event.preventDefault());
    dialog.current?.showModal();
  }, []);

  const confirm = async (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    if (busy.current || state.outcome) return;
    busy.current = true;
    const values = Object.fromEntries(new FormData(event.currentTarget)) as Values;
    setState({ working: true, doubt: state.doubt });
    try {
      setState({ outcome: await plan.run(values) });
    } catch (thrown) {
      const error = asCallError(thrown);
      setState({ error, doubt: error.leavesDoubt || state.doubt });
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
  return (
    <Open.Provider value={setPlan}>
      {children}
      {plan && <Dialog plan={plan} closed={() => setPlan(undefined)} />}
    </Open.Provider>
  );
}
