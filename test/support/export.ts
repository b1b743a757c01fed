/** The text of each page of an export. */
export async function exportedPages(operator, asked) {
  const pages = [];
  for (let cursor: string | undefined; cursor !== null; ) {
    const page = await operator({ command: 'export', ...asked, cursor });
    pages.push(page.text);
    cursor = page.next_cursor;
  }
  return pages;
}

export const parseLines = (text) => (text.match(/.+/g) ?? []).map((line) => JSON.parse(line));

export const exportedLines = async (operator, asked) => parseLines((await exportedPages(operator, asked)).join(''));
