/** The links, buttons and times that `assets/page.js` brings to life. */
import { addressOf, type Place } from '../requests.ts';
import { type Content, type Html, html } from './html.ts';
import type { Frame, View } from './view.ts';

type Button = {
  action: 'replay' | 'ignore' | 'pause' | 'resume';
  body: object;
  label: string;
  /** The question and its consequences. Without them, the button acts at once. */
  confirm?: [question: string, consequences: string];
  primary?: boolean;
};

export function button({ action, body, label, confirm, primary }: Button): Html {
  const asks = confirm && html`data-question="${confirm[0]}" data-consequences="${confirm[1]}"`;
  return html`<button type="button" class="${primary && 'primary'}" data-action="${action}"
    data-body="${JSON.stringify(body)}" ${asks}>${label}</button>`;
}

/** The same page with `change` made, scrolled to the element with the id `target`. */
export function hrefTo({ place }: Frame, change: Place, target?: string): string {
  return addressOf({ ...place, ...change }) + (target ? `#${target}` : '');
}

export function orderLink(frame: Frame, order: string): Html {
  return html`<a class="id" href="${hrefTo(frame, { order }, 'order')}">${order}</a>`;
}

/** In UTC, until the script puts it in the reader's zone. */
export function time(at: string, form: 'full' | 'clock' | 'day' = 'full'): Html {
  return html`<time datetime="${at}" data-form="${form}">${at}</time>`;
}

/** By the database's clock, like the time itself. */
export function ago({ status, words }: View, at: string): Html {
  const passed = Math.max(0, Date.parse(status.now) - Date.parse(at));
  return html`<time datetime="${at}">${words.ago(words.duration(Math.round(passed / 1000) * 1000))}</time>`;
}

export function tag(tone: 'good' | 'warning' | 'critical' | 'plain', content: Content): Html {
  return html`<span class="tag ${tone}">${content}</span>`;
}

export function clipped(text: string, length = 240): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}
