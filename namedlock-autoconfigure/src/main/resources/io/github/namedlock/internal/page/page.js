'use strict';

const REFRESH_MILLIS = 2000;
const TIMEOUT_MILLIS = 8000;
const TYPING_MILLIS = 200;

/** For each RunLabel: its mark, its colour, its name and what it means. */
const LABELS = {
  RAN: ['✓', 'good', 'Ran', 'The method ran and returned.'],
  TAKEN_OVER: ['⇄', 'warn', 'Taken over', 'It ran, after an attempt that died or lost its lock.'],
  RUNNING: ['▸', 'active', 'Running', 'A node is at work on it.'],
  WAITING: ['…', 'active', 'Waiting', 'It is due, and no node has started it yet.'],
  RETRYING: ['↻', 'warn', 'To be tried again', 'An attempt went wrong, and another is to come.'],
  FAILED: ['✕', 'bad', 'Failed', 'The method threw.'],
  LOST: ['!', 'bad', 'Lost', 'Its node died or lost the lock. The run may be half done.'],
  UNAVAILABLE: ['?', 'bad', 'Server unavailable', 'The database could not be reached in time.'],
  BUSY: ['B', 'warn', 'Lock busy', 'Something else held the lock until the timeout.'],
  STILL_RUNNING: ['»', 'warn', 'Skipped', 'An earlier run had not ended.'],
  NEVER_STARTED: ['∅', 'warn', 'Never started', 'No node started it before the next run, or before it was too old.'],
  PAUSED: ['‖', 'idle', 'Paused', 'The job was paused. Only the latest such run has a mark.'],
  ELSEWHERE: ['→', 'idle', 'Left to another node', 'This node does not know how it ended.'],
};

// What the reader has chosen, and what the node last said.
let page = 1;
let opened = null; // The run whose parts are shown: {job, due, manual, parts, partCount, problem, loading}.
let note = null; // The answer to the latest press of a button: {job, text, colour}.
let status = null;
let answeredAt = null;

const byId = id => document.getElementById(id);

// Drawing. Every text becomes a text node, so nothing that the node sends is ever read as HTML.

function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.append(...children.flat().filter(child => child));
  return element;
}

/** Gives an element these children, but keeps those that it has, with their focus and scrolling. */
function patch(parent, children) {
  const keyOf = (node, place) => node.nodeName + (node.dataset?.key ?? place);
  const wanted = new Map(children.map((node, place) => [keyOf(node, place), node]));
  const kept = new Map([...parent.childNodes].map((node, place) => [keyOf(node, place), node]));
  kept.forEach((node, key) => wanted.has(key) || node.remove());
  [...wanted].forEach(([key, fresh], place) => {
    const node = kept.get(key) ?? fresh;
    if (parent.childNodes[place] !== node) {
      parent.insertBefore(node, parent.childNodes[place] ?? null);
    }
    if (node.isEqualNode(fresh)) {
      return;
    }
    if (node.nodeType === Node.TEXT_NODE) {
      node.data = fresh.data;
      return;
    }
    node.getAttributeNames().forEach(name => fresh.hasAttribute(name) || node.removeAttribute(name));
    fresh.getAttributeNames().forEach(name => node.setAttribute(name, fresh.getAttribute(name)));
    patch(node, [...fresh.childNodes]);
  });
}

const show = (id, ...children) => patch(byId(id), children.filter(child => child));
const quiet = (...text) => el('p', {class: 'quiet'}, ...text);
const notice = (colour, text) => el('p', {class: `notice ${colour}`}, text);
const tag = (colour, text) => el('span', {class: `tag ${colour}`}, text);
const labelTag = label => tag(LABELS[label][1], LABELS[label][2]);
const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? '' : 's'}`;

function duration(millis) {
  const units = [[86400000, 'd'], [3600000, 'h'], [60000, 'min'], [1000, 's']];
  const [size, unit] = units.find(([size]) => millis >= size) ?? [1, 'ms'];
  const amount = millis / size;
  return `${amount.toLocaleString([], {maximumFractionDigits: amount < 10 ? 1 : 0})} ${unit}`;
}

function time(instant) {
  const date = new Date(instant);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
}

function drawSession({node, session}) {
  const {reason, server, connectionId, connections} = session.details;
  const open = server ? `${server}, connection ${connectionId}, ${count(connections, 'connection')} open` : 'This node opens a session with the database when it first needs a lock';
  show('session',
    el('p', {}, 'Node ', el('strong', {}, node)),
    reason ? notice('bad', `No session with the database: ${reason}.`) : quiet(tag(server ? 'good' : 'idle', server ? 'Connected' : 'Not connected yet'), ` ${open}`));
}

function drawScope({tables, tablesProblem}) {
  show('scope', tablesProblem
    ? notice('warn', `Showing this node only, because the tables cannot be read: ${tablesProblem}.`)
    : quiet(tables ? 'Showing the runs of all nodes.' : 'Showing this node only, since it started. To see all nodes, set namedlock.tables.'));
}

function nextRun(job) {
  const left = job.next ? new Date(job.next) - new Date(status.now) : -Infinity;
  if (job.runningHere && left <= 0) {
    return 'The next run is planned when this one has ended';
  }
  if (left > -REFRESH_MILLIS) {
    return `Next ${time(job.next)}, in ${duration(Math.max(1, Math.round(left / 1000)) * 1000)}`;
  }
  return job.next ? `Due since ${time(job.next)}: this node's scheduler is busy` : 'No next run is planned';
}

/** It is one stop for the Tab key, and the arrow keys move within it. */
function timeline(job) {
  const focused = document.activeElement.closest('.job')?.dataset.key === job.address && document.activeElement.dataset.key;
  const stop = job.runs.find(run => run.due === focused) ?? job.runs.at(-1);
  return el('div', {class: 'timeline', role: 'toolbar', 'aria-label': `Runs of ${job.address}, oldest first`}, job.runs.map(run => {
    const [mark, colour, name] = LABELS[run.label];
    const text = `${name}, ${run.manual ? 'by hand' : 'due'} ${time(run.due)}`;
    return el('button', {
      class: `mark ${colour}`, 'data-key': run.due, 'data-manual': run.manual, 'data-action': 'open', title: text, 'aria-label': text,
      'aria-expanded': opened?.job === job.address && opened.due === run.due, tabindex: run === stop ? 0 : -1,
    }, mark);
  }));
}

function partLine(part, job) {
  const facts = [
    part.name !== job.address && part.name,
    job.partitions > 1 && (part.part < 0 ? 'all parts' : `part ${part.part}`),
    part.node && `on ${part.node}`,
    part.millis != null && `took ${duration(part.millis)}`,
    part.attempt > 0 && `attempt ${part.attempt}`,
    part.lostOn && `an attempt was lost on ${part.lostOn}`,
  ];
  return el('li', {}, labelTag(part.label), ` ${facts.filter(fact => fact).join(' · ')}`,
    part.exception && el('pre', {tabindex: 0}, part.exception));
}

function openedRun(job) {
  const {due, manual, parts, partCount, problem} = opened;
  return el('div', {class: 'run'},
    el('strong', {}, `Run ${manual ? 'started by hand' : 'due'} at ${time(due)}`),
    problem && notice('bad', problem),
    partCount === 0 && quiet('This run is no longer kept.'),
    partCount > parts?.length && quiet(`These are the ${parts.length.toLocaleString()} worst of ${count(partCount, 'part')}.`),
    el('ol', {class: 'lines'}, (parts ?? []).map(part => partLine(part, job))));
}

/** In another site's frame, the reader could be tricked into pressing them. */
function buttons(job) {
  const button = (action, text) => el('button', {'data-action': action, 'aria-label': `${text}: ${job.address}`}, text);
  return status.controls && window.top === window && el('div', {class: 'buttons'},
    button('run', 'Run now'),
    status.tables && (job.paused ? button('resume', 'Resume') : button('pause', 'Pause')));
}

function jobRow(job) {
  const last = job.runs.at(-1);
  const about = [...job.names.filter(name => name !== job.address), job.partitions > 1 && count(job.partitions, 'part')];
  return el('li', {class: 'job', 'data-key': job.address},
    el('div', {},
      el('h3', {}, `${job.address} `, job.paused && tag('warn', 'Paused')),
      quiet(about.filter(fact => fact).join(' · ')),
      quiet(job.schedules.join(' · '))),
    el('div', {},
      timeline(job),
      el('p', {}, job.runningOn.length > 0
        ? [labelTag('RUNNING'), ` on ${job.runningOn.join(', ')}`]
        : last ? [labelTag(last.label), ` ${time(last.due)}`] : 'No run yet'),
      quiet(job.paused ? 'No run starts until it is resumed' : nextRun(job))),
    buttons(job),
    el('div', {class: 'whole', role: 'status', 'data-key': 'note'}, note?.job === job.address && notice(note.colour, note.text)),
    el('div', {class: 'whole', 'data-key': 'run'}, opened?.job === job.address && openedRun(job)));
}

function drawJobs({jobs}) {
  const focused = document.activeElement;
  const itsTimeline = focused.closest('.timeline');
  const turn = (action, text, atEnd) => el('button', {'data-action': action, 'aria-disabled': atEnd}, text);
  const found = jobs.matching === jobs.total ? count(jobs.total, 'job') : `${jobs.matching.toLocaleString()} of ${count(jobs.total, 'job')}`;
  show('jobs',
    el('ul', {}, jobs.rows.map(jobRow)),
    el('div', {class: 'pages'},
      el('span', {class: 'quiet'}, found, jobs.pages > 1 && `, page ${jobs.page} of ${jobs.pages}`),
      jobs.pages > 1 && [turn('previous', 'Previous', jobs.page === 1), turn('next', 'Next', jobs.page === jobs.pages)]));
  if (!focused.isConnected) {
    // The run has dropped off the old end of its timeline.
    itsTimeline?.firstChild?.focus({preventScroll: true});
  }
}

function lockLine(lock) {
  const kind = lock.permits > 1 ? `${lock.holders} of ${lock.permits} permits`
    : lock.mode === 'READ' ? count(lock.holders, 'reader') : lock.mode.toLowerCase();
  const held = `Held for ${duration(lock.heldMillis)}${lock.thread ? ` by ${lock.thread}` : ''}`;
  return el('li', {class: 'lock', 'data-key': lock.name},
    el('p', {}, el('strong', {}, `${lock.name} `), tag('idle', kind), ' ', lock.lost && tag('bad', 'Lost')),
    el('p', {}, lock.holders > 0 ? held : 'Not held by this node'),
    quiet(lock.waiters > 0 ? `${lock.waiters.toLocaleString()} waiting, the first for ${duration(lock.waitedMillis)}` : 'Nobody waiting here'));
}

function drawLocks({locks, lockCount}) {
  show('locks',
    el('ul', {class: 'lines'}, locks.map(lockLine)),
    lockCount === 0 && quiet('This node holds no lock, and waits for none.'),
    lockCount > locks.length && quiet(`These are the ${locks.length} oldest of ${count(lockCount, 'lock')}.`));
}

function drawLeaders({leaders}) {
  show('leaders', leaders.length === 0 ? quiet('This node has not asked to lead anything.') : el('ul', {class: 'lines'},
    leaders.map(({name, leader}) => el('li', {}, el('strong', {}, `${name} `), leader ? tag('good', 'This node leads') : tag('idle', 'Standing by')))));
}

function holderLines({name, holder, permits, readers}) {
  const line = role => ({node, connectionId, address: host}) => el('li', {}, el('strong', {}, name),
    ` ${role} ${node ?? 'a client without this library'}, connection ${connectionId}${host ? ` from ${host}` : ''}`);
  const shared = permits.length + readers.length > 0;
  return [
    ...permits.map(line('has a permit in use by')),
    ...readers.map(line('is being read by')),
    ...(holder ? [line(shared ? 'is being waited for by' : 'is held by')(holder)] : []),
  ];
}

// Talking to the node.

const ownUrl = location.origin + location.pathname;

async function request(url, options = {}) {
  let response;
  try {
    response = await fetch(url, {
      ...options, cache: 'no-store', redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MILLIS),
      // With the second header, Spring Security does not make the browser ask for a password.
      headers: {Accept: 'application/json', 'X-Requested-With': 'XMLHttpRequest', ...options.headers},
    });
  } catch {
    throw new Error('The node does not answer.');
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) {
    return answer.value;
  }
  const turnedAway = response.type === 'opaqueredirect' || response.status === 401;
  const problem = turnedAway ? 'Reload the page to sign in again.' : `The node answered with HTTP ${response.status}.`;
  throw Object.assign(new Error(answer?.problem ?? problem), {status: response.status});
}

const ask = parameters => request(`${ownUrl}?${new URLSearchParams(parameters)}`);

let refreshes = 0;
let timer;

async function refresh() {
  clearTimeout(timer);
  const number = ++refreshes;
  const choice = {page, filter: byId('filter').value, show: byId('show').value};
  const answer = document.hidden && status ? null : await ask(choice).catch(error => error);
  if (number !== refreshes) {
    return;
  }
  timer = setTimeout(refresh, REFRESH_MILLIS);
  if (answer instanceof Error) {
    show('contact', notice('bad', `Lost contact. ${answer.message}${status ? ` What you see is from ${time(answeredAt)}.` : ''}`));
  } else if (answer) {
    status = answer;
    answeredAt = new Date();
    page = status.jobs.page;
    show('contact');
    [drawSession, drawScope, drawJobs, drawLocks, drawLeaders].forEach(draw => draw(status));
    loadOpenedRun();
  }
}

async function loadOpenedRun() {
  const run = opened;
  if (!status.jobs.rows.some(job => job.address === run?.job) || run.loading) {
    return;
  }
  run.loading = true;
  try {
    Object.assign(run, await ask({job: run.job, due: run.due, manual: run.manual}), {problem: null});
  } catch (error) {
    run.problem = error.message;
  }
  run.loading = false;
  drawJobs(status);
}

/** Spring Security wants the token as it hands it out, or if set up for scripts, as in its cookie. */
async function post({path, csrf}, body) {
  const url = new URL(path, ownUrl);
  const send = token => request(url, {method: 'POST', body: JSON.stringify(body), headers: {'Content-Type': 'application/json', ...token}});
  const token = csrf ? await request(url) : {};
  const cookie = document.cookie.match(/(?:^|; )XSRF-TOKEN=([^;]+)/)?.[1];
  return send(token).catch(error => [401, 403].includes(error.status) && cookie ? send({'X-XSRF-TOKEN': cookie}) : Promise.reject(error));
}

async function press(job, action) {
  if (note?.job === job && note.pending) {
    return;
  }
  const own = note = {job, text: 'Asking the node.', colour: 'idle', pending: true};
  drawJobs(status);
  try {
    const outcome = await post(status.controls, {job, action});
    const done = {run: 'Asked this node to run it. A mark on the timeline will show how that ends.', pause: 'Paused on all nodes.', resume: 'Resumed on all nodes.'}[action];
    Object.assign(own, outcome ? {text: `Run by hand: ${LABELS[outcome][3]}`, colour: LABELS[outcome][1]} : {text: done, colour: action === 'run' ? 'active' : 'good'});
  } catch (error) {
    Object.assign(own, {text: error.message, colour: 'bad'});
  }
  own.pending = false;
  drawJobs(status);
  refresh();
}

// What the reader does. The filters are kept in the address, so that a reload or a link has them.

function choose(newPage, afterMillis = 0) {
  page = Math.max(1, newPage);
  history.replaceState(null, '', `#${new URLSearchParams({filter: byId('filter').value, show: byId('show').value, page})}`);
  clearTimeout(timer);
  refreshes++; // An answer that is on its way is for the old choice.
  timer = setTimeout(refresh, afterMillis);
}

byId('jobs').addEventListener('click', ({target}) => {
  const {action, key, manual} = target.dataset;
  const job = target.closest('.job')?.dataset.key;
  if (action === 'open') {
    opened = opened?.job === job && opened.due === key ? null : {job, due: key, manual: manual === 'true'};
    drawJobs(status);
    loadOpenedRun();
  } else if (action === 'previous' || action === 'next') {
    choose(page + (action === 'next' ? 1 : -1));
  } else if (action) {
    press(job, action);
  }
});

byId('jobs').addEventListener('keydown', event => {
  const mark = event.target.closest('.timeline > button');
  const next = mark && {
    ArrowLeft: mark.previousSibling, ArrowRight: mark.nextSibling, Home: mark.parentNode.firstChild, End: mark.parentNode.lastChild,
  }[event.key];
  if (next) {
    event.preventDefault();
    next.focus();
    drawJobs(status);
  }
});

byId('ask').addEventListener('submit', async event => {
  event.preventDefault();
  const lock = byId('lock').value.trim();
  try {
    const {prefixed, bare} = await ask({lock});
    const names = prefixed.name === bare.name ? [bare] : [prefixed, bare];
    const lines = names.flatMap(holderLines);
    show('holders', el('ul', {class: 'lines'}, lines),
      quiet(lines.length === 0 && `Nobody holds ${names.map(each => each.name).join(' or ')}. `, `Asked at ${time(new Date())}.`));
  } catch (error) {
    show('holders', notice('bad', error.message));
  }
});

byId('filter').addEventListener('input', () => choose(1, TYPING_MILLIS));
byId('show').addEventListener('change', () => choose(1));
document.addEventListener('visibilitychange', refresh);

show('legend', el('ul', {}, Object.values(LABELS).map(([mark, colour, name, meaning]) =>
  el('li', {}, el('span', {class: `mark ${colour}`, 'aria-hidden': true}, mark), el('span', {}, el('strong', {}, `${name}. `), meaning)))));

const chosen = new URLSearchParams(location.hash.slice(1));
byId('filter').value = chosen.get('filter') ?? '';
byId('show').value = chosen.get('show') ?? 'ALL';
page = Number.parseInt(chosen.get('page')) || 1;
refresh();
