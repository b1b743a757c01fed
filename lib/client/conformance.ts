// The clients' types are written out so that their declarations need no zod. This file makes the compiler
// check them against the schemas.
import type * as Endpoints from '../contract/api/endpoints.ts';
import type * as Events from '../contract/api/events.ts';
import type * as History from '../contract/api/history.ts';
import type * as Problems from '../contract/api/problems.ts';
import type * as BackOffice from './back-office.ts';
import type { Problem } from './managing/error.ts';
import type { Rejection } from './publish.ts';

type Fits<Served extends Declared, Declared> = Served;

export type Conformance = [
  Fits<Endpoints.Integrations, BackOffice.Integrations>,
  Fits<Endpoints.WebhookStatus, BackOffice.WebhookStatus>,
  Fits<Endpoints.Receipt, BackOffice.EndpointReceipt>,
  Fits<History.Delivery, BackOffice.Delivery>,
  Fits<History.Revision, BackOffice.Revision>,
  Fits<History.Missed, BackOffice.Missed>,
  Fits<History.Resend, BackOffice.Resend>,
  Fits<History.ResendReceipt, BackOffice.Receipt>,
  Fits<Problems.Problem, Problem>,
  Fits<Events.Rejection, Rejection['code']>,
];
