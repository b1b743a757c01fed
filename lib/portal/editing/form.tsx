import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type BackOffice, BackOfficeError, type EndpointReceipt, type Revision } from '../../client/back-office.ts';
import { useAccount, useHost } from '../context.ts';
import { Dialog } from '../dialog.tsx';
import { StandingNotice } from '../standing.tsx';
import { Button, Field, Form, Live, Notice, Select, Spotlight } from '../widgets.tsx';
import { reasonOf } from '../words/phrases.ts';
import { Confirm, Submit, useWrite, WriteFailure } from '../writing.tsx';
import { ChangeList, NewerVersion } from './changes.tsx';
import { EventWarnings, limitFault, TwinWarning } from './consequences.tsx';
import { type Draft, draftOf, edit, rebase, type Work } from './draft.ts';
import { EndpointFields, type Faults, faultsIn, faultsOf } from './fields.tsx';

export type Saved = Pick<EndpointReceipt, 'webhook_id' | 'version' | 'cancelled_deliveries'>;

const REASONS = ['MERCHANT_CONFIG_UPDATE', 'URL_CORRECTION', 'SERVER_MIGRATION', 'SECURITY_INCIDENT'] as const;

/** Oldest first. */
async function revisionsAfter(backOffice: BackOffice, id: string, version: number): Promise<Revision[]> {
  let page = await backOffice.revisions(id);
  const revisions = [...page.items];
  while (page.next_cursor && page.items.every((revision) => revision.version > version)) {
    page = await backOffice.revisions(id, { cursor: page.next_cursor });
    revisions.push(...page.items);
  }
  return revisions.filter((revision) => revision.version > version).reverse();
}

function useUnloadWarning(isWanted: boolean): void {
  useLayoutEffect(() => {
    const warn = (event: Event): void => event.preventDefault();
    if (isWanted) addEventListener('beforeunload', warn);
    return () => removeEventListener('beforeunload', warn);
  }, [isWanted]);
}

interface Props {
  id: string;
  onSaved(saved: Saved): void;
  onClose(): void;
}

/** Edits the endpoint with this id, or adds it if there is none. */
export function EndpointForm({ id, onSaved, onClose }: Props): VNode {
  const host = useHost();
  const { backOffice, say } = host;
  const { endpoints, limits, closed, refresh } = useAccount();
  const endpoint = endpoints.find((other) => other.id === id);
  const [work, setWork] = useState<Work>({ base: endpoint, edits: {}, clashes: [], theirs: [], tried: {} });
  const [reason, setReason] = useState<(typeof REASONS)[number]>(REASONS[0]);
  const [faults, setFaults] = useState<Faults>({});
  // Why the form stays open. Each time is a new object, so that it is pointed out again.
  const [reminder, setReminder] = useState<{ of: 'unsaved' | 'unchanged' }>();
  const [tries, setTries] = useState(0);
  // What the latest Save sent. The confirmation shows this and never the form, so what is confirmed is what is stored.
  const [sent, setSent] = useState<{ base: Work['base']; draft: Draft }>();
  const body = useRef<HTMLDivElement>(null);
  const write = useWrite();

  const { base, edits, own } = work;
  const version = base?.version ?? 0;
  const draft: Draft = { ...draftOf(base), ...edits };
  const others = endpoints.filter((other) => other !== endpoint);
  const hasEdits = Object.keys(edits).length > 0;
  const isBehind = (endpoint?.version ?? 0) > version;
  const limit = limitFault(say, limits, { draft, base, others });
  useUnloadWarning(hasEdits);

  function finish(saved: Saved): void {
    onSaved(saved);
    onClose();
  }

  // The form follows the endpoint, so a conflict shows before the step-up. Each poll repeats a failed read.
  useLayoutEffect(() => {
    const isOvertaken = (endpoint?.version ?? 0) > (sent?.base?.version ?? 0);
    if ((isOvertaken || closed) && write.step.name === 'confirming') write.abandon();
    if (!isBehind) return;
    revisionsAfter(backOffice, id, version).then(
      (revisions) => setWork((last) => revisions.reduce(rebase, last)),
      () => {},
    );
  }, [isBehind, endpoint, closed, write.step]);

  // A save whose answer is slow or lost is confirmed by its revision.
  useLayoutEffect(() => {
    if (own && !hasEdits) finish({ ...own, webhook_id: id });
  }, [own]);

  // A try that ends back at the form puts the focus on what needs attention.
  useLayoutEffect(() => {
    if (tries === 0) return;
    const first = (selector: string): HTMLElement | null | undefined => body.current?.querySelector(selector);
    (first('.clash') ?? first('[aria-invalid]') ?? first(':focus') ?? first('[type=submit]'))?.focus();
  }, [tries]);

  /** An edit takes back a Save that is still being checked, because the person no longer means that one. */
  function applyEdit(values: Partial<Draft>): void {
    if (write.step.name === 'checking') write.abandon();
    setWork((last) => edit(last, values));
    setFaults((last) => Object.fromEntries(Object.entries(last).filter(([name]) => !(name in values))));
    setReminder(undefined);
  }

  function settleClash(values: Partial<Draft>): void {
    applyEdit(values);
    setTries(tries + 1);
  }

  async function save(): Promise<void> {
    const found = faultsOf(host, draft);
    setFaults(found);
    setReminder(base && !hasEdits ? { of: 'unchanged' } : undefined);
    if (!hasEdits || closed || limit || work.clashes.length > 0 || Object.values(found).some(Boolean)) return;
    await write.start(async (stepUp, signal) => {
      setSent({ draft, base });
      const latest = (await refresh())?.endpoints.find((other) => other.id === id);
      if (latest && latest.version > version) return;
      const confirm = (nonce: string, correlationId: string): Promise<string> => {
        setWork((last) => ({ ...last, tried: { ...last.tried, [correlationId]: draft } }));
        return stepUp(nonce, correlationId);
      };
      try {
        const receipt = await backOffice.saveEndpoint({ ...draft, id, version, reason_code: reason }, confirm, {
          signal,
        });
        await refresh();
        if (!signal.aborted) finish(receipt);
      } catch (error) {
        if (!(error instanceof BackOfficeError)) throw error;
        if (error.code === 'version_mismatch' && (await refresh())) return;
        const refused = faultsIn(host, error.errors);
        if (!Object.keys(refused).some((name) => name in draft)) throw error;
        setFaults(refused);
      }
    });
  }

  function onEscape(): void {
    if (write.isConfirming) write.abandon();
    else if (hasEdits) setReminder({ of: 'unsaved' });
    else onClose();
  }

  const title = say(write.isConfirming ? 'confirmChanges' : base ? 'editEndpoint' : 'addEndpoint');
  return (
    <Dialog title={title} onEscape={onEscape}>
      {sent && (
        <Confirm write={write} onBack={write.abandon}>
          <ChangeList {...sent} />
          {endpoint && <EventWarnings draft={sent.draft} endpoint={endpoint} />}
          <TwinWarning draft={sent.draft} base={sent.base} others={others} />
        </Confirm>
      )}
      <Form hidden={write.isConfirming} onSubmit={() => save().then(() => setTries((count) => count + 1))}>
        <div ref={body} class="stack">
          <Live>{closed && <StandingNotice of="closed" />}</Live>
          <NewerVersion work={work} onChoose={settleClash} />
          {/* A newer version makes the last save's error out of date. */}
          {sent?.base === base && !closed && <WriteFailure write={write} what="save" />}
          <EndpointFields base={base} draft={draft} faults={{ ...faults, enabled: limit }} onEdit={applyEdit} />
          <Field label={say('reason')} hint={say('reasonHint')}>
            {(control) => (
              <Select
                {...control}
                value={reason}
                choices={REASONS.map((code) => [code, reasonOf(say, code)])}
                onChoose={(code) => {
                  setReason(code);
                  applyEdit({});
                }}
              />
            )}
          </Field>
          <Live>
            <TwinWarning draft={draft} base={base} others={others} />
          </Live>
          {reminder && (
            <Spotlight key={reminder}>
              <Notice tone="plain" title={say(`${reminder.of}Title`)}>
                {say(`${reminder.of}Text`)}
              </Notice>
            </Spotlight>
          )}
          <div class="actions">
            <Button onClick={onClose}>{say('cancel')}</Button>
            <Submit write={write} disabled={closed}>
              {say('save')}
            </Submit>
          </div>
        </div>
      </Form>
    </Dialog>
  );
}
