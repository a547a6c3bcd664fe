// What the signed-in token may do. This only keeps pages tidy: the service checks every call.

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Role, Session } from "./api/messages.ts";

export const SessionContext = createContext<Session>(null as never);

export function useSession() {
  const session = useContext(SessionContext);
  const { token, printers } = session.caller;
  const has = (...roles: Role[]) => token.roles.some((role) => role === "ROLE_ADMIN" || roles.includes(role));
  const isConfined = token.printers.length > 0;
  const may = {
    submit: has("ROLE_SUBMIT"),
    get: has("ROLE_SUBMIT", "ROLE_READ", "ROLE_REVIEW"),
    list: has("ROLE_READ", "ROLE_REVIEW"),
    decide: has("ROLE_REVIEW"),
    query: has("ROLE_READ"),
    monitor: has("ROLE_READ", "ROLE_REVIEW") && !isConfined,
  };
  return { ...session, token, printers, isConfined, may };
}

export type Right = keyof ReturnType<typeof useSession>["may"];
