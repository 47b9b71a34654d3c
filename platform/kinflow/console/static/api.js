// Requests to the server. The token lasts as long as the tab, and is never put in an address.

const TOKEN = "kinflow-token";

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const setToken = (token) => sessionStorage.setItem(TOKEN, token);
export const forgetToken = () => sessionStorage.removeItem(TOKEN);

/** A POST if there is a body. It throws the server's own explanation, and announces a missing or wrong token. */
export async function ask(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem(TOKEN)}`;
  const options = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, cache: "no-store" };
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(60_000) }).catch(() => {
    throw new Error("The server does not answer. Is `kinflow run` or `kinflow serve` still up?");
  });
  if (response.ok) return response.json();
  if (response.status === 401) dispatchEvent(new Event("stranger"));
  const { detail = `The server failed with status ${response.status}. See kinflow.log in the home.` } = await response
    .json()
    .catch(() => ({}));
  throw new Error(Array.isArray(detail) ? `${detail[0].msg}.` : detail, { cause: response.status });
}
