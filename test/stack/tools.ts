import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { freePort } from '../../lib/local/network/loopback.ts';
import { scratch } from './synth.ts';

// Dummy credentials and a closed port, so that the CLI can reach neither an account nor the metadata service.
const env = {
  PATH: process.env.PATH,
  HOME: scratch,
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_REGION: 'eu-west-1',
  AWS_ENDPOINT_URL: `http://127.0.0.1:${await freePort()}`,
  AWS_EC2_METADATA_DISABLED: 'true',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
  CDK_DISABLE_VERSION_CHECK: 'true',
};
export const run = (program, ...args) =>
  promisify(execFile)(`node_modules/.bin/${program}`, args, { env, maxBuffer: 2 ** 24 });
