const EXAMPLES = 5;

const number = (value) => Math.round(value).toLocaleString('en');
const listed = (counts) =>
  Object.entries(counts)
    .map(([name, count]) => `${number(count)} ${name}`)
    .join(', ');

export function progress(record, phase, seconds) {
  return `${number(seconds).padStart(4)} s  ${phase}: ${listed({ events: record.events.length, requests: record.requests.length })}`;
}

export function report(record, { verdicts, figures }, seconds) {
  const { bindings, delivered, failed, cancelled, lost, repeated, cutOff, limited, waits } = figures;
  return [
    '\nFaults',
    ...Object.keys(record.faults)
      .sort((a, b) => a.localeCompare(b))
      .map((name) => `${number(record.faults[name]).padStart(8)}  ${name}`),
    `\nSearched for secrets: ${listed(record.searched)}`,
    '\nPromises',
    ...verdicts.flatMap(({ promise, breaches }) => [
      `  ${breaches.length === 0 ? 'kept  ' : `BROKEN ${number(breaches.length)} times:`} ${promise}`,
      ...breaches.slice(0, EXAMPLES).map((breach) => `           ${breach}`),
    ]),
    `\nLongest wait for a first request, outside outages: ${waits.map(([kind, wait]) => `${kind} ${wait} s`).join(', ')}`,
    '\nMeasured, and not judged',
    ...record.waits.map(
      ({ what, ms, targetMs }) => `  ${what} waited ${(ms / 1_000).toFixed(1)} s (target ${targetMs / 1_000} s)`,
    ),
    ...record.controlRates.map((rate) => `  Failing control hosts got ${rate.toFixed(1)} handshakes a second`),
    `  Receivers with a limit got ${number(limited.requests)} requests for ${number(limited.bindings)} bindings`,
    `  KMS made ${number(record.wrongSignatures.size)} wrong signatures`,
    `\n${listed({ events: record.events.length, bindings, delivered, failed, cancelled, lost })}, in ${number(seconds)} s`,
    `Repeated after a receiver had accepted: ${number(cutOff)} cut off with the way out, ${number(repeated)} others`,
  ].join('\n');
}
