import { expect } from 'vitest';
import { MOST_BODY_BYTES } from '../../lib/client/publishing/events.ts';
import { KEYSET_CACHE_SECONDS, MOST_ATTEMPTS } from '../../lib/contract/delivery.ts';
import { KMS_MESSAGE_BYTES } from '../../lib/contract/settings/signing.ts';
import { test } from '../support/driver.ts';

test('SQL and TypeScript agree on the numbers that both need', async ({ driver }) => {
  const [inSql] = await driver.sql(`
    select webhooks.kms_message_bytes() as "KMS_MESSAGE_BYTES", webhooks.most_body_bytes() as "MOST_BODY_BYTES",
      extract(epoch from webhooks.keyset_cache_time())::int as "KEYSET_CACHE_SECONDS",
      (select min(n) from generate_series(1, 100) n where webhooks.retry_delay(n) is null) as "MOST_ATTEMPTS"`);
  expect(inSql).toEqual({ KMS_MESSAGE_BYTES, MOST_BODY_BYTES, KEYSET_CACHE_SECONDS, MOST_ATTEMPTS });
});
