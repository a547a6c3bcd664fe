// The web console, which `layerguard serve` serves.

import "./console.css";
import { render } from "preact";
import { LocationProvider } from "preact-iso";
import { call, sessionKey } from "./api/client.ts";
import { useLive } from "./api/hooks.ts";
import { SignIn } from "./pages/sign-in.tsx";
import { Failure, Loading } from "./parts/states.tsx";
import { SessionContext } from "./session.ts";
import { Shell } from "./shell.tsx";

function SignedIn() {
  // Asking again picks up new printers, and ends the session of a revoked token on an idle page.
  const { data, error } = useLive((signal) => call("session", {}, signal));
  if (!data)
    return <main class="sign-in">{error ? <Failure error={error} /> : <Loading what="Loading" />}</main>;
  return (
    <SessionContext value={data}>
      <LocationProvider>
        <Shell />
      </LocationProvider>
    </SessionContext>
  );
}

function Console() {
  return sessionKey.value ? <SignedIn key={sessionKey.value} /> : <SignIn />;
}

render(<Console />, document.getElementById("console") as HTMLElement);
