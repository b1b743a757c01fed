import { z } from 'zod';

export const keysetSchema = z.object({
  keys: z.array(
    z.object({
      kty: z.literal('OKP'),
      crv: z.literal('Ed25519'),
      x: z.string(),
      kid: z.string().describe('The RFC 7638 thumbprint.'),
      use: z.literal('sig'),
    }),
  ),
  test_vector: z
    .object({ kid: z.string(), body: z.string(), signature: z.base64() })
    .nullable()
    .describe('Null only while no published key has been proven, and so nothing is sent.'),
});
export type Keyset = z.output<typeof keysetSchema>;
