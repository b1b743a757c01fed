import { createHash, randomBytes } from 'node:crypto';
import type { EventType } from '../contract/delivery.ts';

/**
 * An event as a ledger might publish it. The service itself gives `data` no shape.
 * A given `id` always gets the same data, so that publishing it twice is a duplicate and not a conflict.
 */
export function sampleEvent(
  type: EventType,
  id?: string,
): { id: string; type: EventType; data: Record<string, string> } {
  const suffix = (id === undefined ? randomBytes(6) : createHash('sha256').update(id).digest()).toString('hex', 0, 6);
  const now = id === undefined ? new Date().toISOString() : '2026-08-01T09:30:00.000Z';
  const withdrawal = { withdrawal_id: `wd_${suffix}`, reference: 'payout-2210', currency: 'EUR', amount: '1000.00' };
  const samples: Partial<Record<EventType, Record<string, string>>> = {
    'deposit.settled': {
      deposit_id: `dep_${suffix}`,
      reference: 'order-1042',
      currency: 'EUR',
      amount: '250.00',
      fee: '1.10',
      net_amount: '248.90',
      settled_at: now,
    },
    'withdrawal.partial_fill': { ...withdrawal, filled_amount: '400.00', remaining_amount: '600.00', filled_at: now },
    'withdrawal.terminal': { ...withdrawal, status: 'completed', filled_amount: '1000.00', ended_at: now },
  };
  return { id: id ?? `evt_${suffix}`, type, data: samples[type] ?? { reference: `ref_${suffix}`, occurred_at: now } };
}
