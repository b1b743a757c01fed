import type { Deployment } from '../contract/settings/deployment.ts';
import type { Database, DatabaseLogin } from '../store/database.ts';
import { hasTable, withConnection } from './owner-session.ts';

/** As the owner. A setting that is left out returns to its default. */
export function configure(owner: Database, { limits, eventTypes }: Deployment): Promise<void> {
  return owner.call(
    'configure',
    JSON.stringify({
      retention_days: limits.retentionDays,
      max_enabled_endpoints: limits.maxEnabledEndpoints,
      max_endpoints: limits.maxEndpoints,
      backlog_pending: limits.backlogPending,
      backlog_overdue_seconds: limits.backlogOverdueSeconds,
      evidence_seconds: limits.evidenceSeconds,
      added_event_types: eventTypes,
    }),
  );
}

export function isInstalled(owner: DatabaseLogin): Promise<boolean> {
  return withConnection(owner, (client) => hasTable(client, 'events'));
}
