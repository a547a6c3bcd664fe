import { Info } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Logo } from "../../shared/logo.tsx";
import { sessionKey, signIn, TURNED_AWAY } from "../api/client.ts";
import { useTask } from "../api/hooks.ts";
import { Field } from "../parts/page.tsx";
import { Failure } from "../parts/states.tsx";

export function SignIn() {
  const input = useRef<HTMLInputElement>(null);
  const attempt = useTask<void>();
  useLayoutEffect(() => {
    document.title = "Sign in · Layerguard";
    input.current?.focus();
  }, []);

  function submit(event: SubmitEvent) {
    event.preventDefault();
    attempt.run(() => signIn(input.current?.value.trim() ?? ""));
  }

  return (
    <main class="sign-in">
      <form class="card" method="post" onSubmit={submit}>
        <Logo size={44} />
        <h1>Sign in to Layerguard</h1>
        {sessionKey.value === TURNED_AWAY && !attempt.error && (
          <p class="notice banner tone-info" role="status">
            <Info size={16} aria-hidden="true" />
            Your session has ended, or its token was revoked.
          </p>
        )}
        <Field label="Token">
          {(id) => <input id={id} ref={input} type="password" autocomplete="current-password" required />}
        </Field>
        {attempt.error && <Failure error={attempt.error} />}
        <button type="submit" class="button primary" aria-busy={attempt.isBusy}>
          Sign in
        </button>
        <p class="muted">
          An administrator makes tokens with <code>layerguard admin token create</code>. The first one is in
          the file <code>admin-token</code> in the service's data folder.
        </p>
      </form>
    </main>
  );
}
