/**
 * The worker renders the page. This asks for it again and changes only what differs, so the scroll position, the focus
 * and a selection stay where they are. It also posts the buttons, and puts times in the reader's zone.
 */
import { Idiomorph } from './idiomorph.js';

const REFRESH_MS = 3000;
const PATIENCE_MS = 10_000;
const NOTICE_MS = 8000;
const OWN = { 'x-requested-with': 'page' };

/** @type {Record<string, Intl.DateTimeFormatOptions>} */
const FORMS = {
  full: { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' },
  clock: { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' },
  hour: { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' },
  day: { month: 'short', day: 'numeric' },
};
const formats = new Map(
  Object.entries(FORMS).map(([form, options]) => [
    form,
    new Intl.DateTimeFormat(document.documentElement.lang, options),
  ]),
);

/** @type {(id: string, page?: Document) => HTMLElement} */
const part = (id, page = document) => /** @type {HTMLElement} */ (page.getElementById(id));
const typedIn = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (part(id)).value;
/** `fetch` refuses an address with a password in it, which the page's own may have. @param {string} path */
const addressOf = (path) => new URL(path, location.origin + location.pathname);

/** @param {Document} page */
function localize(page) {
  /** @type {(at?: string, form?: string) => string} */
  const format = (at = '', form = 'full') => formats.get(form)?.format(new Date(at)) ?? at;
  for (const time of page.querySelectorAll('time')) {
    time.title = time.dateTime;
    if (time.dataset.form) time.textContent = format(time.dateTime, time.dataset.form);
  }
  for (const title of page.querySelectorAll('title'))
    if (title.dataset.at) title.textContent = `${format(title.dataset.at)}\n${title.textContent}`;
}

/** @type {(id: string, next: HTMLElement) => void} */
function update(id, next) {
  // Whether a list is unfolded is the reader's to say.
  const callbacks = { beforeAttributeUpdated: (/** @type {string} */ name) => name !== 'open' };
  void Idiomorph.morph(part(id), next.innerHTML, { morphStyle: 'innerHTML', callbacks });
}

/** @returns {Promise<{ page: Document, whole: boolean } | 'lost' | 'locked'>} Without a page, the template to show. */
async function fetchPage() {
  const response = await fetch(addressOf(location.search), { headers: OWN, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.status === 401) return 'locked';
  const page = new DOMParser().parseFromString(await response.text(), 'text/html');
  // A proxy's error page is no answer from the worker.
  return page.getElementById('verdict') ? { page, whole: response.ok } : 'lost';
}

const asked = (/** @type {string} */ key) => new URLSearchParams(location.search).get(key);
let shown = { name: asked('name'), order: asked('order') };
/** Asking again with an old password would only count as guessing. */
let locked = false;
let latest = 0;
/** The id to scroll to, once a refresh has brought it. */
let destination = '';
async function refresh() {
  const mine = ++latest;
  const answer = await fetchPage().catch(() => /** @type {const} */ ('lost'));
  if (mine !== latest) return;
  locked = answer === 'locked';
  const { page, whole } = typeof answer === 'string' ? { page: undefined, whole: false } : answer;
  const verdict = typeof answer === 'string' ? part(answer) : part('verdict', page);
  if (page) localize(page);
  document.title = page?.title ?? verdict.dataset.title ?? '';
  update('verdict', verdict);
  // In trouble the last figures stay, dimmed. Another mapping's, or another order's story, would pass for the answer.
  if (whole) update('details', part('details', page));
  else if (shown.name !== asked('name')) part('details').replaceChildren();
  else if (shown.order !== asked('order')) document.getElementById('order')?.remove();
  shown = { name: asked('name'), order: asked('order') };
  part('details').classList.toggle('stale', !whole);
  document.getElementById(destination)?.scrollIntoView({ block: 'nearest' });
  destination = '';
}

/** @param {URL} address */
async function go(address) {
  history.pushState(null, '', address.search || '?');
  destination = address.hash.slice(1);
  await refresh();
}

/** @param {HTMLElement} button @returns {Promise<boolean>} */
function confirmed({ dataset: { question = '', consequences = '', action }, textContent }) {
  const dialog = /** @type {HTMLDialogElement} */ (part('confirm'));
  part('question').textContent = question;
  part('consequences').textContent = consequences;
  part('yes').textContent = textContent;
  part('yes').classList.toggle('danger', action === 'ignore');
  const duration = /** @type {HTMLFieldSetElement} */ (part('duration'));
  duration.disabled = action !== 'extend';
  dialog.returnValue = '';
  dialog.showModal();
  if (!duration.disabled) part('amount').focus();
  return new Promise((resolve) =>
    dialog.addEventListener('close', () => resolve(dialog.returnValue === 'yes'), { once: true }),
  );
}

let noticeTimer = 0;
/** A failure stays longer. @type {(message: string, ok: boolean) => void} */
function notify(message, ok) {
  clearTimeout(noticeTimer);
  part('notice').textContent = message;
  part('notice').classList.toggle('failed', !ok);
  if (message) noticeTimer = setTimeout(() => notify('', false), ok ? NOTICE_MS : 2 * NOTICE_MS);
}

/** @param {HTMLElement} button */
async function act(button) {
  // Read before asking: a refresh may give this button to another group while the question is open.
  const { action, body = '{}' } = button.dataset;
  const { name } = document.getElementById('mapping')?.dataset ?? {};
  if (!(await confirmed(button))) return;
  const by = action === 'extend' ? typedIn('amount') + typedIn('unit') : undefined;
  notify('…', true);
  try {
    const headers = { ...OWN, 'content-type': 'application/json' };
    const response = await fetch(addressOf(`api/${action}${name ? `?name=${name}` : ''}`), {
      method: 'POST',
      headers,
      body: JSON.stringify({ ...JSON.parse(body), by }),
    });
    notify(
      response.status === 401 ? (part('locked').dataset.title ?? '') : (await response.json()).message,
      response.ok,
    );
  } catch {
    notify(part('lost').dataset.unanswered ?? '', false);
  }
  await refresh();
}

document.addEventListener('click', (event) => {
  const target = event.target instanceof Element ? event.target.closest('[data-action], a[href^="?"], #notice') : null;
  if (target instanceof HTMLButtonElement) void act(target);
  else if (target instanceof HTMLOutputElement) notify('', false);
  else if (target instanceof HTMLAnchorElement && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    void go(new URL(target.href));
  }
});

part('lookup').addEventListener('submit', (event) => {
  event.preventDefault();
  const address = addressOf(`${location.search}#order`);
  // Every mapping is asked, and what was open in one means nothing in another.
  if (address.searchParams.has('name')) address.search = '';
  address.searchParams.set('order', part('lookup').querySelector('input')?.value ?? '');
  void go(address);
});

// It submits nothing, so that Enter in a field means yes.
part('back').addEventListener('click', () => part('back').closest('dialog')?.close());
addEventListener('popstate', () => void refresh());
document.addEventListener('visibilitychange', () => void (document.hidden || refresh()));

const today = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
for (const day of document.querySelectorAll('input')) if (day.type === 'date') day.value = today;

localize(document);
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  if (!document.hidden && !locked) await refresh();
}
