import { expect, test } from 'vitest';
import { writeApiEnvironment } from '../../lib/contract/settings/identity.ts';

const identity = {
  issuer: 'https://id.paygate.co',
  audience: 'back-office',
  jwksUrl: 'https://id.paygate.co/jwks',
  stepUp: { audience: 'step-up' },
};
const environment = (changes, origins = ['https://bo.paygate.co']) => ({
  IDENTITY: JSON.stringify({ ...identity, ...changes }),
  BACK_OFFICE_ORIGINS: JSON.stringify(origins),
});

test('the cookie and the claims have default names', () => {
  expect(writeApiEnvironment.parse(environment({})).IDENTITY).toMatchObject({
    cookieName: '__Host-bo_session',
    claims: { sub: 'sub', roles: 'roles' },
    stepUp: { subjectClaim: 'sub' },
  });
});

test.each([
  ['one audience for both tokens', environment({ stepUp: { audience: 'back-office' } }), 'IDENTITY.stepUp.audience'],
  ['keys over plain HTTP', environment({ jwksUrl: 'http://id.paygate.co/jwks' }), 'IDENTITY.jwksUrl'],
  ['keys from loopback', environment({ jwksUrl: 'http://127.0.0.1:9/jwks' }), 'IDENTITY'],
  ['step-up keys from loopback', environment({ stepUp: { audience: 's', jwksUrl: 'http://localhost/' } }), 'IDENTITY'],
  ['a misspelt claim', environment({ claims: { role: 'groups' } }), 'IDENTITY.claims'],
  ['settings that are not JSON', { ...environment({}), IDENTITY: '{' }, 'IDENTITY'],
  ['an origin with a trailing slash', environment({}, ['https://bo.paygate.co/']), 'BACK_OFFICE_ORIGINS.0'],
  ['the null origin', environment({}, ['null']), 'BACK_OFFICE_ORIGINS.0'],
  ['no origin', environment({}, []), 'BACK_OFFICE_ORIGINS'],
])('a deployment cannot have %s', (_, settings, name) => {
  expect(writeApiEnvironment.safeParse(settings).error?.issues[0].path.join('.')).toBe(name);
});
