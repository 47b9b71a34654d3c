// Shows the page that the address names, or asks for a token.

import { ask, forgetToken, hasToken, setToken } from "./api.js";
import { card, el, note, put, search } from "./dom.js";
import { words } from "./format.js";
import { hashtagsPage } from "./hashtags.js";
import { modelsPage } from "./models.js";
import { pipelinePage } from "./pipeline.js";
import { userPage } from "./user.js";

const PAGES = new Map(
  Object.entries({ pipeline: pipelinePage, user: userPage, hashtags: hashtagsPage, models: modelsPage }),
);
const main = document.querySelector("main"),
  signOut = document.querySelector("#sign-out");
let visit = new AbortController();

function show(title, build) {
  visit.abort();
  visit = new AbortController();
  document.title = `${title} · kinflow`;
  signOut.hidden = !hasToken();
  put(main, el("h1", { tabindex: -1 }, title), build(visit.signal));
  (main.querySelector("input[autofocus]") ?? main.firstChild).focus({ preventScroll: true });
}

function route() {
  const [asked, query] = location.hash.slice(1).split("?");
  const name = PAGES.has(asked) ? asked : "pipeline";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  show(words(name), (left) => PAGES.get(name)(new URLSearchParams(query), left));
}

/** Asks nothing else of the server until it has taken the token, if it wants one. */
async function start() {
  const about = await ask("api/home").catch((error) => error); // the page will meet any other failure, and show it
  if (about.cause === 401) return;
  document.querySelector("#simulated").hidden = !about.simulated;
  route();
}

function askForToken() {
  const wasRefused = hasToken();
  if (!wasRefused && main.querySelector("[type=password]")) return;
  forgetToken();
  const field = { type: "password", pattern: "\\s*[!-~]+\\s*", autofocus: "" };
  const signIn = (token) => {
    setToken(token.trim());
    start();
  };
  show("Sign in", () =>
    card(
      "This server needs a token",
      search("Token", "Sign in", field, signIn),
      wasRefused && el("p", { class: "bad", role: "alert" }, "The server refused that token."),
      note("Give `http.read_token`, or one of `http.view_tokens`. This tab keeps it until it is closed."),
    ),
  );
}

signOut.addEventListener("click", () => {
  forgetToken();
  start();
});
addEventListener("stranger", askForToken);
addEventListener("hashchange", route);
start();
