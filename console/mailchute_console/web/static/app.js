// Comforts on top of pages that work without them: live lists, search as you type, local times, copying and keys.
const REFRESH_MS = 3000;
const TYPING_MS = 180;
const RESEND_MS = 15000;
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);

// Times

function localTime(moment, style) {
  const now = new Date();
  if (style !== "short") return { dateStyle: "medium", timeStyle: style === "exact" ? "medium" : "short" };
  if (moment.toDateString() === now.toDateString()) return { timeStyle: "short" };
  return Math.abs(now - moment) < 300 * 864e5 ? { day: "numeric", month: "short" } : { dateStyle: "short" };
}

function showLocalTimes() {
  for (const time of all("time")) {
    const moment = new Date(time.dateTime);
    time.textContent = moment.toLocaleString([], localTime(moment, time.dataset.style));
    time.title = moment.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
  }
}

// Ticked rows

const ticks = () => all("input[form=ticked]");

function showTicks() {
  const count = ticks().filter((box) => box.checked).length;
  for (const button of all("[data-needs-ticks] button")) button.disabled = !count;
  for (const label of all("[data-ticked-count]")) label.textContent = count ? `${count} selected` : "Select all";
  for (const box of all("[data-tick-all]")) {
    box.checked = count > 0 && count === ticks().length;
    box.indeterminate = count > 0 && !box.checked;
  }
}

// Live lists

const asServed = new Map(all("[data-live]").map((region) => [region.id, region.innerHTML]));
let newest = 0;

// Rows must not move under someone who is about to press a button in one.
const isBusy = () => one("[data-poll] :is(:checked, :popover-open, button:hover, button:focus)") || String(getSelection());

function swap(region, markNew) {
  if (!asServed.has(region.id) || asServed.get(region.id) === region.innerHTML) return;
  asServed.set(region.id, region.innerHTML);
  const focused = document.activeElement.id;
  for (const link of all(".open[id]", region)) {
    if (markNew && !document.getElementById(link.id)) link.closest(".row").classList.add("fresh");
  }
  document.getElementById(region.id).replaceChildren(...region.childNodes);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function refresh({ polling }) {
  const mine = ++newest;
  const response = await fetch(location.href, { headers: { "X-Refresh": "1" } }).catch(() => null);
  document.body.classList.toggle("offline", !response?.ok);
  if (response?.status === 401 || (response && !response.ok && !polling)) return location.reload();
  if (!response?.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (mine !== newest || (polling && isBusy())) return;
  for (const region of all("[data-live]", page)) swap(region, polling);
  showLocalTimes();
  showTicks();
}

async function poll() {
  try {
    if (!document.hidden && !isBusy()) await refresh({ polling: true });
  } finally {
    setTimeout(poll, REFRESH_MS);
  }
}

let typing;
function search(form) {
  clearTimeout(typing);
  typing = setTimeout(() => {
    const query = String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
    history.replaceState(null, "", location.pathname + (query && `?${query}`));
    rememberList();
    refresh({ polling: false });
  }, TYPING_MS);
}

function rememberList() {
  sessionStorage.list = JSON.stringify([location.pathname + location.search, one("h1").textContent]);
}

// Buttons

async function copy(button) {
  const label = button.querySelector("span");
  getSelection().selectAllChildren(button.previousElementSibling);
  // The clipboard API is missing over plain HTTP.
  if (navigator.clipboard) await navigator.clipboard.writeText(button.dataset.copy);
  else document.execCommand("copy");
  getSelection().removeAllRanges();
  label.textContent = "Copied";
  setTimeout(() => (label.textContent = "Copy"), 1500);
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
}

const BUTTONS = {
  "[data-copy]": copy,
  "[data-theme-switch]": switchTheme,
  "[data-dismiss]": (button) => button.parentElement.remove(),
  ".address": (address) => String(getSelection()) || address.closest(".row").querySelector(".open").click(),
  "[data-more-filters]": (button) => (button.ariaExpanded = button.ariaExpanded !== "true"),
};

// Keys

const currentRow = () => document.activeElement.closest(".row");

function moveBy(step) {
  const links = all(".row .open");
  const at = links.indexOf(currentRow()?.querySelector(".open"));
  links[Math.max(0, at + step)]?.focus();
}

const KEYS = {
  "/": () => (one("[type=search]") ? one("[type=search]").select() : location.assign("/")),
  j: () => moveBy(1),
  k: () => moveBy(-1),
  x: () => currentRow()?.querySelector("[type=checkbox]")?.click(),
  u: () => one(".back")?.click(),
  "?": () => one("#keys")?.togglePopover(),
};

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
  const act = isTyping ? event.key === "ArrowDown" && event.target.type === "search" && KEYS.j : KEYS[event.key];
  if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act();
});
document.addEventListener("click", ({ target }) => {
  for (const [selector, act] of Object.entries(BUTTONS)) if (target.closest(selector)) act(target.closest(selector));
});
document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-tick-all]")) for (const box of ticks()) box.checked = target.checked;
  if (target.form?.matches("[data-filters]")) search(target.form);
  showTicks();
});
// A second click would drop the answer to the first, and with it the session that a sign-in link gives only once.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-once]")) return;
  if (event.timeStamp - sentAt < RESEND_MS) event.preventDefault();
  else sentAt = event.timeStamp;
});
document.addEventListener("toggle", ({ target }) => {
  if (target.matches(":popover-open")) target.querySelector("input:not([type=hidden]), button")?.focus();
}, true);

showLocalTimes();
showTicks();
if (one("#results")) rememberList();
if (one("[data-poll]")) setTimeout(poll, REFRESH_MS);
for (const link of sessionStorage.list ? all("[data-back-to-list]") : []) {
  [link.href, link.lastChild.textContent] = JSON.parse(sessionStorage.list);
}
setTimeout(() => one(".toast:not(.problem)")?.remove(), 12000);
