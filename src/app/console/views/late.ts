/** Orders that were paid after being cancelled. */
import { RESOLUTIONS } from '../../../db/journal/entries.ts';
import { describeRow } from '../../../lib/wording.ts';
import { ago, button, clipped, orderLink, section, tag } from './controls.ts';
import { type Content, type Html, html } from './html.ts';
import type { View } from './view.ts';

export function latePayments(view: View): Content {
  const { words, late = [], status } = view;
  const rows = late.map(
    ({ id, orderId, foundAt, step, state, unsure, refunded, approvable, fields }) => html`<li id="late-${id}">
      <span>${words.order.title} ${orderLink(view, orderId)} ${step && tag(state === 'dead' ? 'critical' : 'plain', words.late[state === 'dead' ? 'stuckAt' : 'waitsAt'](step))}
        ${unsure && tag('warning', words.late.unsure)} ${refunded && tag('critical', words.late.refunded)}
        <span class="quiet">· ${ago(view, foundAt)} ${Object.keys(fields).length > 0 && `· ${clipped(describeRow(fields), 100)}`}</span></span>
      <div class="buttons">${approvable && approveButton(view, orderId)} ${resolveButtons(view, orderId)}</div>
    </li>`,
  );
  const hidden = status.latePayments - late.length;
  const more = html`<span class="quiet">${hidden > 0 && words.late.more(hidden)}</span>`;
  return late.length > 0 && section('late', words.late.title, more, html`<ul class="card rows">${rows}</ul>`);
}

export function approveButton({ words }: View, order: string): Html {
  const confirm = words.confirm.approve(order);
  return button({ action: 'approve', body: { order }, label: words.late.approve, confirm });
}

export function resolveButtons({ words }: View, order: string): Html[] {
  return RESOLUTIONS.map((as) =>
    button({ action: 'resolve', body: { order, as }, label: words.late.as[as], confirm: words.confirm[as](order) }),
  );
}
