// Calls to the admin API. Paths are relative, so the page also works under a proxy's prefix.

export const session = { token: "", mayOperate: false };

export function signOut() {
  sessionStorage.removeItem("token");
  location.reload();
}

// path is a template tag that keeps each value within one segment.
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

// call gives the answer, or throws an Error with the gateway's message and, if it answered, its status.
export async function call(method, target, body) {
  let response, answer;
  try {
    response = await fetch(`api/v1/${target}`, {
      method,
      headers: { Authorization: `Bearer ${session.token}`, ...(body && { "Content-Type": "application/json" }) },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(8000), // the gateway gives the ledger 5 s
    });
    answer = await response.text();
  } catch {
    throw new Error(method === "GET" ? "The gateway does not answer." : "The gateway did not answer, so the change may or may not have been made.");
  }
  const json = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(answer) : {};
  if (response.ok) return json;
  throw Object.assign(new Error(json.detail ?? `The answer was ${response.status}.`), { status: response.status });
}
