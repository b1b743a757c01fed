import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Page, Paging } from '../../client/back-office.ts';
import { useHost } from '../context.ts';
import { useReading } from '../reading.ts';
import { Button, ErrorNotice } from '../widgets.tsx';

const PAGE_SIZE = 10;
const LARGEST_PAGE = 100;

interface Props<Item> {
  emptyText: string;
  load(paging: Paging): Promise<Page<Item>>;
  /** Reads the list without its filter, to find a row that no longer matches. The default is `load`. */
  loadUnfiltered?(paging: Paging): Promise<Page<Item>>;
  /** New items are shown at once even while the person uses a row. For a list of a few, all about one thing. */
  alwaysFollows?: boolean;
  /** The item's number, which `startAt` takes. */
  keyOf(item: Item): string;
  children(item: Item): VNode;
}

/** A page that the person has turned to. `held` is set when they begin to read it, and fixes which rows it has. */
interface Leaf<Item> {
  cursor?: string | null;
  held?: Page<Item>;
}

/**
 * A list that follows the newest items until the person uses a row or turns a page. From then on a page keeps its rows
 * and only their contents change, and the next page begins after its last row. So no row moves, repeats or goes. If
 * the list would now look different, a button says so.
 */
export function PagedList<Item>(props: Props<Item>): VNode {
  const { emptyText, load, loadUnfiltered = load, alwaysFollows, keyOf, children } = props;
  const { say, refreshMs } = useHost();
  // The pages from the first to the one that is shown.
  const [trail, setTrail] = useState<Leaf<Item>[]>([{}]);
  const leaf = trail.at(-1) as Leaf<Item>;
  const list = useRef<HTMLUListElement>(null);
  const outlineOf = (page?: Page<Item>): string => `${page?.items.map(keyOf)} ${Boolean(page?.next_cursor)}`;

  async function upToDate(held: Item[], matching: Item[]): Promise<Item[]> {
    const found = new Map(matching.map((item) => [keyOf(item), item]));
    for (const startAt of held.map(keyOf)) {
      if (found.has(startAt)) continue;
      for (const item of (await loadUnfiltered({ startAt, limit: LARGEST_PAGE })).items) found.set(keyOf(item), item);
    }
    return held.map((item) => found.get(keyOf(item)) ?? item);
  }

  async function read(): Promise<{ of: Leaf<Item>; page: Page<Item>; hasChanged: boolean }> {
    const [now, newest] = await Promise.all([
      load({ cursor: leaf.cursor, limit: PAGE_SIZE }),
      leaf.cursor ? load({ limit: PAGE_SIZE }) : undefined,
    ]);
    if (leaf.cursor) leaf.held ??= now;
    if (!leaf.held) return { of: leaf, page: now, hasChanged: false };
    const hasChanged =
      outlineOf(now) !== outlineOf(leaf.held) || outlineOf(newest ?? now) !== outlineOf(trail[0]?.held);
    leaf.held = { ...leaf.held, items: await upToDate(leaf.held.items, now.items) };
    return { of: leaf, page: leaf.held, hasChanged };
  }
  const { value, error } = useReading(read, [leaf], refreshMs);
  const page = value?.page;
  const isTurning = value?.of !== leaf;

  function hold(): void {
    if (!isTurning && page?.items.length) leaf.held ??= page;
  }

  function holdForRow(event: Event): void {
    if (event.target !== list.current && !alwaysFollows) hold();
  }

  function turnTo(next: Leaf<Item>[]): void {
    hold();
    setTrail(next);
    // The button may be about to go, and on a phone the top of the list is out of sight.
    list.current?.focus({ preventScroll: true });
    list.current?.firstElementChild?.scrollIntoView({ block: 'nearest' });
  }

  return (
    <div class="list">
      <div class="news" role="status">
        {value?.hasChanged && !isTurning ? (
          <Button class="quiet" onClick={() => turnTo([{}])}>
            {say('listChanged')}
          </Button>
        ) : (
          <small aria-hidden="true">{say('newestFirst')}</small>
        )}
      </div>
      <ul ref={list} class="rows" tabIndex={-1} onFocusIn={holdForRow} onPointerDown={holdForRow}>
        {page?.items.map((item) => (
          <li key={keyOf(item)}>{children(item)}</li>
        ))}
        {!page?.items.length && !error && <li class="none">{page ? emptyText : say('loading')}</li>}
      </ul>
      {Boolean(error) && <ErrorNotice title={say(page ? 'listOutOfDate' : 'listNotLoaded')} error={error} />}
      {page && (page.next_cursor || trail.length > 1) && (
        <div class="actions pager">
          <small>{say('pageNumber', { number: trail.length })}</small>
          <Button disabled={trail.length < 2} onClick={() => turnTo(trail.slice(0, -1))}>
            {say('newer')}
          </Button>
          <Button
            disabled={!page.next_cursor}
            onClick={() => isTurning || turnTo([...trail, { cursor: page.next_cursor }])}
          >
            {say('older')}
          </Button>
        </div>
      )}
    </div>
  );
}
