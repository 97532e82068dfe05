/** The links, buttons and times that `assets/page.js` brings to life. */
import { EVERYTHING } from '../../../db/journal/pauses.ts';
import { SECOND } from '../../../lib/time/units.ts';
import { sayStepList } from '../../../lib/words/text.ts';
import { ID_PREFIX } from '../../../ops/look-up.ts';
import { addressOf, type Place } from '../requests.ts';
import { type Content, type Html, html } from './html.ts';
import type { Frame, View } from './view.ts';

export type Tone = 'good' | 'warning' | 'critical' | 'plain';

type Button = {
  action: 'replay' | 'retry' | 'ignore' | 'pause' | 'resume' | 'extend' | 'undo-extend' | 'approve' | 'resolve';
  body: object;
  label: string;
  confirm: [question: string, consequences: string];
  primary?: boolean;
};

export function button({ action, body, label, confirm, primary }: Button): Html {
  return html`<button type="button" class="${primary && 'primary'}" data-action="${action}"
    data-body="${JSON.stringify(body)}" data-question="${confirm[0]}" data-consequences="${confirm[1]}">${label}</button>`;
}

/** Without a step, or while everything is paused, it ends every pause, and names them first. */
export function resumeButton({ words, status }: View, wanted?: string): Html {
  const step = status.paused || wanted === EVERYTHING ? undefined : wanted;
  const label = step === undefined ? words.steps.resumeAll : words.steps.resume;
  const all = status.problems.flatMap(({ trouble }) => (trouble.kind === 'paused' ? trouble.step : []));
  const confirm = words.confirm.resume(sayStepList(step === undefined ? all : [step], words));
  return button({ action: 'resume', body: { step }, label, confirm, primary: true });
}

export function retryButton({ words }: View, step: string, primary = false): Html {
  const confirm = words.confirm.retry(step);
  return button({ action: 'retry', body: { step }, label: words.steps.retry, confirm, primary });
}

/** An element's id, from any text. By it a refresh knows the element again when it has moved. */
export function idFor(...parts: string[]): string {
  return `id-${Buffer.from(parts.join(' ')).toString('base64url')}`;
}

/** The same page with `change` made, scrolled to the element with the id `target`. */
export function hrefTo({ place }: Frame, change: Place, target?: string): string {
  return addressOf({ ...place, ...change }) + (target ? `#${target}` : '');
}

export function orderLink(frame: Frame, order: string): Html {
  return html`<a class="id" href="${hrefTo(frame, { order: ID_PREFIX + order }, 'order')}">${order}</a>`;
}

/** In UTC, until the script puts it in the reader's zone. */
export function time(at: string, form: 'full' | 'clock' | 'day' | 'hour' = 'full'): Html {
  return html`<time datetime="${at}" data-form="${form}">${at}</time>`;
}

/** By the database's clock, like the time itself. */
export function ago({ status, words }: View, at: string): Html {
  const passed = Math.floor((Date.parse(status.now) - Date.parse(at)) / SECOND) * SECOND;
  return html`<time datetime="${at}">${passed > 0 ? words.ago(words.duration(passed)) : words.justNow}</time>`;
}

/** `aside` stands opposite the title. */
export function section(id: string, title: string, aside: Content, content: Content): Html {
  return html`<section id="${id}"><div class="heading"><h2>${title}</h2>${aside}</div>${content}</section>`;
}

export function tag(tone: Tone, content: Content): Html {
  return html`<span class="tag ${tone}">${content}</span>`;
}

export function clipped(text: string, length = 240): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}
