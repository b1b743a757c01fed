import { createPrivateKey } from 'node:crypto';
import { startEventBus } from '../../../lib/local/aws/event-bus.ts';
import { startKms } from '../../../lib/local/aws/kms.ts';
import { AwsError } from '../../../lib/local/aws/service.ts';
import { startSqs } from '../../../lib/local/aws/sqs.ts';
import { serve } from '../child.ts';

const [kms, sqs, bus] = await Promise.all([startKms(), startSqs(), startEventBus()]);

let [calls, throttled] = [0, 0];

// A process of their own, so that what the stand-ins cost can be told apart.
serve({
  start(privateKeyPem) {
    const keyArn = kms.createKey();
    kms.keys.set(keyArn, createPrivateKey(privateKeyPem));
    return {
      keyArn,
      wrappingKeyArn: kms.createWrappingKey(),
      kms: kms.endpoint,
      sqs: sqs.endpoint,
      eventBridge: bus.endpoint,
      eventBusName: bus.name,
    };
  },
  /** Sets a quota of so many calls a second, or none. Returns the share of calls that the last one throttled. */
  limitKms(perSecond) {
    const share = throttled / (calls || 1);
    let [tokens, at] = [perSecond, performance.now()];
    [calls, throttled] = [0, 0];
    kms.beforeCall =
      perSecond &&
      (() => {
        [tokens, at] = [
          Math.min(perSecond, tokens + ((performance.now() - at) * perSecond) / 1_000),
          performance.now(),
        ];
        calls++;
        if (tokens >= 1) return tokens--;
        throttled++;
        throw new AwsError('ThrottlingException', 'Rate exceeded');
      });
    return share;
  },
});
