// The session's token is not a cookie, since a browser sends those to every port of the host. It is
// kept in this origin's storage, and sent only by this script.

const KEY = "tidemark.session";

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 when there was no answer.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const isSignedIn = () => localStorage.getItem(KEY) !== null;

/**
 * @param {string} method
 * @param {string} path Relative, so that a proxy may serve us under a prefix.
 * @param {string | null} [token]
 * @returns {Promise<unknown>}
 * @throws {Refusal}
 */
export async function request(method, path, token = localStorage.getItem(KEY)) {
  const response = await fetch(path, {
    method,
    headers: { Authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(35_000),
  }).catch(() => {
    throw new Refusal("the daemon does not answer", 0);
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer !== null) return answer;
  if (response.status === 401 && token === localStorage.getItem(KEY)) localStorage.removeItem(KEY);
  throw new Refusal(
    answer?.error ?? `the answer, of status ${response.status}, is not JSON`,
    response.status,
  );
}

/** @param {string} code From the link that `agent ui` printed. */
export async function signIn(code) {
  const session = /** @type {{token: string}} */ (await request("POST", "session", code));
  localStorage.setItem(KEY, session.token);
}

export async function signOut() {
  const token = localStorage.getItem(KEY);
  localStorage.removeItem(KEY);
  await request("DELETE", "session", token);
}
