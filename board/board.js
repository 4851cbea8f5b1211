"use strict";
// Every page reads without this script. It adds jumps to quotes, prompts in place, and live updates.

const main = document.querySelector("main");
const POLL_MS = 1000;

function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

// Jumping to a quote

function light(id) {
  for (const lit of main.querySelectorAll(".lit")) lit.classList.remove("lit");
  const name = CSS.escape(id);
  for (const node of main.querySelectorAll(`[data-quotes~="${name}"], .claim[href="#${name}"]`)) {
    node.classList.add("lit");
  }
}

function reveal(target) {
  for (let node = target; node; node = node.parentElement) {
    if (node.localName === "details") node.open = true;
  }
}

function jump() {
  const target = document.getElementById(location.hash.slice(1));
  light(target?.id ?? "");
  if (!target) return;
  reveal(target);
  target.scrollIntoView({ block: target.closest("mark") ? "center" : "start" });
}

main.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.hash !== location.hash) history.pushState(null, "", link.hash);
  jump();
});
addEventListener("hashchange", jump);

// Prompts, which are fetched or pieced together only when they are opened

async function fetchExchange(link) {
  const response = await fetch(link.href).catch(() => null);
  if (response?.ok) link.replaceWith(parse(await response.text()).querySelector(".exchange"));
}

// An exported prompt holds only what it adds to an earlier one, which may do the same.
function fillOpening(link) {
  let messages = [];
  for (let from = link, wanted = Number(link.dataset.kept); from; ) {
    const prompt = document.querySelector(`${from.hash} .rest`);
    if (!prompt) return;
    from = prompt.querySelector(".earlier");
    const inherited = Number(from?.dataset.kept ?? 0);
    const own = [...prompt.querySelectorAll(".message")].slice(0, Math.max(wanted - inherited, 0));
    messages = own.concat(messages);
    wanted = Math.min(wanted, inherited);
  }
  link.replaceWith(...messages.map((message) => message.cloneNode(true)));
}

function fillFirst(link) {
  link.replaceWith(document.querySelector(`${link.hash} .first .message`).cloneNode(true));
}

function fill(call) {
  call.querySelectorAll(".load").forEach(fetchExchange);
  call.querySelectorAll(".same").forEach(fillFirst);
  call.querySelectorAll(".earlier").forEach(fillOpening);
}
main.addEventListener("toggle", ({ target }) => target.matches(".call[open]") && fill(target), true);

// After Back, a browser would keep what was typed for the next search above the list of this one.
addEventListener("pageshow", (event) => event.persisted && document.getElementById("filters")?.reset());

function tick() {
  for (const clock of main.querySelectorAll("[data-since]")) {
    const seconds = Math.max(Math.floor(Date.now() / 1000 - clock.dataset.since), 0);
    const minutes = Math.floor(seconds / 60);
    if (minutes >= 60) clock.textContent = `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
    else clock.textContent = `${minutes ? `${minutes} min ` : ""}${seconds % 60} s`;
  }
}

// Following a live run. Nodes are changed in place, so scroll, focus and open sections stay.

function morph(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (fresh.hasAttribute("data-keep") || old.matches("form:focus-within")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const spare = [...old.childNodes].filter((node) => !node.id);
  const children = [...fresh.childNodes].map((child) => {
    const twin = child.id ? document.getElementById(child.id) : take(spare, child);
    if (!twin) return child;
    morph(twin, child);
    return twin;
  });
  const wanted = new Set(children);
  for (const node of [...old.childNodes]) if (!wanted.has(node)) node.remove();
  let next = old.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}

// A row is known by its label, so that one which appears above it does not take its place.
function take(nodes, like) {
  const kind = (node) => (node.className === "row" ? node.firstChild.textContent : node.nodeName);
  const index = nodes.findIndex((node) => kind(node) === kind(like));
  return index < 0 ? null : nodes.splice(index, 1)[0];
}

function update(fresh) {
  const root = document.documentElement;
  const atEnd = scrollY > 0 && scrollY + innerHeight >= root.scrollHeight - 4;
  const following = atEnd && main.querySelector(".now") && !main.querySelector(".now details[open]");
  // A sub-agent's calls move inside its own section when it reports, which must then open too.
  const opened = [...main.querySelectorAll("details[open]:not(details:not([open]) *)")].map(({ id }) => id);
  morph(main, fresh.querySelector("main"));
  for (const id of opened) reveal(document.getElementById(id));
  main.querySelectorAll(".call[open]").forEach(fill);
  tick();
  light(location.hash.slice(1));
  if (following) scrollTo(scrollX, root.scrollHeight);
}

async function poll() {
  const started = performance.now();
  if (!document.hidden) document.getElementById("connection").textContent = await refresh();
  // A slow answer means a long run or a busy machine, which should not be asked as often.
  setTimeout(poll, Math.max(POLL_MS, 4 * (performance.now() - started)));
}

// Gives what to tell the reader, if anything went wrong.
async function refresh() {
  const url = new URL(location.href);
  url.searchParams.set("since", main.dataset.version);
  try {
    const response = await fetch(url);
    if (response.status === 200) update(parse(await response.text()));
    if (response.ok) return "";
    if (response.status === 403) return "The board was started again. Open the address that it printed";
    return response.status === 404 ? "This thread was deleted" : "The stored runs could not be read";
  } catch {
    return "The board is not answering";
  }
}

if (location.hash) jump();
if (main.dataset.version) {
  tick();
  setInterval(tick, 1000);
  setTimeout(poll, POLL_MS);
}
