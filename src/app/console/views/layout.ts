/** The script replaces `#verdict` and `#details` at each refresh, and leaves the rest alone. */
import { ID_PREFIX } from '../../../ops/look-up.ts';
import { MAX_ORDER_ID } from '../requests.ts';
import { figures } from './figures.ts';
import { type Html, html } from './html.ts';
import { latePayments } from './late.ts';
import { deadLetters } from './letters.ts';
import { orderStory } from './order.ts';
import { type Holder, overview, overviewHeadline, overviewVerdict } from './overview.ts';
import { actionRecord, workers } from './record.ts';
import { steps } from './steps.ts';
import { headline, trouble, verdict } from './verdict.ts';
import type { Frame, OverviewLine, View } from './view.ts';

export function wholePage(view: View): Html {
  const details = html`${orderStory(view)} ${latePayments(view)} ${figures(view)} ${deadLetters(view)} ${steps(view)}
    <div class="pair">${workers(view)} ${actionRecord(view)}</div>`;
  return layout(view, headline(view), verdict(view), details);
}

export function overviewPage(frame: Frame, lines: OverviewLine[], holders: Holder[]): Html {
  return layout(frame, overviewHeadline(frame, lines), overviewVerdict(frame, lines), overview(frame, lines, holders));
}

export function unreadablePage(frame: Frame, why: 'unreadable' | 'unstarted', error: string): Html {
  return layout(frame, frame.words[why].title, trouble(frame.words[why], error));
}

function layout({ name, baseNames, retention, place, words }: Frame, title: string, top: Html, details?: Html): Html {
  return html`<!doctype html>
<html lang="${words.locale}">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${[title, name, 'order-timeout'].filter(Boolean).join(' · ')}</title>
  <link rel="icon" href="assets/icon.svg">
  <link rel="stylesheet" href="assets/page.css">
  <script type="module" src="assets/page.js"></script>
</head>
<body>
  <header>
    <a class="brand" href="?"><img src="assets/icon.svg" alt="" width="22" height="22">order-timeout <span>${baseNames.length === 0 && name}</span></a>
    <form id="lookup" role="search">
      <input type="search" name="order" value="${place.order?.replace(ID_PREFIX, '')}" maxlength="${MAX_ORDER_ID}" required autocomplete="off"
        autocapitalize="off" spellcheck="false" placeholder="${words.order.id}" aria-label="${words.order.id}">
      <button>${words.order.lookUp}</button>
    </form>
    <a class="queues" href="queues">${words.queues}</a>
  </header>
  <main>
    <div id="verdict">${place.name && html`<p id="mapping" data-name="${name}"><a href="?">${words.overview.title}</a> › <b>${name}</b></p>`}${top}</div>
    <div id="details">${details}</div>
    <form id="history" class="card" action="history.csv">
      <div><h2>${words.history.title}</h2><span class="quiet">${words.history.about(words.duration(retention))}</span></div>
      ${baseNames[0] && html`<select name="name" aria-label="${words.overview.title}">${baseNames.map((one) => html`<option>${one}</option>`)}</select>`}
      <label>${words.history.from} <input type="date" name="from" required></label>
      <label>${words.history.to} <input type="date" name="to" required></label>
      <button>${words.history.download}</button>
    </form>
  </main>
  <template id="lost" data-title="${words.lost.title}" data-unanswered="${words.lost.unanswered}">${trouble(words.lost)}</template>
  <template id="locked" data-title="${words.locked.title}">${trouble(words.locked)}</template>
  <dialog id="confirm" aria-labelledby="question" aria-describedby="consequences">
    <form method="dialog">
      <h2 id="question"></h2>
      <p id="consequences"></p>
      <fieldset id="duration">
        <input id="amount" type="number" inputmode="decimal" min="0.1" step="any" value="30" required aria-label="${words.order.howMuch}">
        <select id="unit" aria-label="${words.order.howMuch}">${Object.entries(words.order.units).map(([unit, label]) => html`<option value="${unit}">${label}</option>`)}</select>
      </fieldset>
      <div class="buttons"><button id="back" type="button" autofocus>${words.back}</button><button id="yes" class="primary" value="yes"></button></div>
    </form>
  </dialog>
  <output id="notice"></output>
</body>
</html>`;
}
