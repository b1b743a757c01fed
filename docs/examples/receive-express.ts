import express, { type ErrorRequestHandler } from 'express';
import { createVerifier } from 'paygate-webhooks/verify';
import { storeOnce } from './inbox.ts';

const { WEBHOOK_KEYS_URL = '', WEBHOOK_SCOPE_ID = '', PORT = '3000' } = process.env;
const verify = createVerifier({ keysUrl: WEBHOOK_KEYS_URL, scopeId: WEBHOOK_SCOPE_ID });
const app = express();

// Ahead of any express.json().
app.post('/hooks', express.raw({ type: 'application/json', limit: '256kb' }), async (request, response) => {
  await storeOnce(await verify(request.body, request.headers), request.body.toString());
  response.sendStatus(204);
});

// Express's own handler would show the caller a stack trace. A VerificationError has the status to answer with.
const onError: ErrorRequestHandler = (error, _request, response, _next) => {
  console.error(error.status < 500 ? error.message : error);
  response.sendStatus(error.status ?? 500);
};
app.use('/hooks', onError);

app.listen(Number(PORT), '127.0.0.1');
