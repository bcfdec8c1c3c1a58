// Calls to the admin API. Paths are relative, so the page also works under a proxy's prefix.
import { isChinese, t } from "./language.js";

export const session = { token: "", mayOperate: false };

export function signOut() {
  sessionStorage.removeItem("token");
  location.reload();
}

// path is a template tag that keeps each value within one segment.
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

// call gives the answer: JSON parsed, and anything else as a Blob. It throws an Error with the gateway's message and,
// if it answered, its status.
export async function call(method, target, body) {
  const unclear = method === "GET" ? t("The gateway does not answer.") : t("The gateway did not answer, so the change may or may not have been made.");
  let response, answer;
  try {
    response = await fetch(`api/v1/${target}`, {
      method,
      headers: { Authorization: `Bearer ${session.token}`, ...(body && { "Content-Type": "application/json" }) },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(target.includes("/report") ? 30_000 : 8000), // the gateway gives most calls 5 s
    });
    answer = await (response.headers.get("Content-Type")?.includes("json") ? response.json() : response.blob());
  } catch {
    throw new Error(unclear);
  }
  if (response.ok) return answer;
  const { status } = response;
  // Without a detail, the answer is that of a proxy in between.
  throw Object.assign(new Error(answer.detail ? explain(method, status, answer.detail) : `${unclear} (HTTP ${status})`), { status });
}

// The gateway writes only English, so a Chinese page gives the gist first.
function explain(method, status, detail) {
  if (!isChinese) return detail;
  if (method === "GET") return t("Reading failed: {detail}", { detail });
  return status >= 500 ? t("The change may or may not have been made: {detail}", { detail }) : t("Nothing was changed: {detail}", { detail });
}
