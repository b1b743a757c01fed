import { Duration, RemovalPolicy, Token } from 'aws-cdk-lib';
import { AnyPrincipal, Effect, type IRole, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Key, KeySpec, KeyUsage } from 'aws-cdk-lib/aws-kms';
import { Construct } from 'constructs';
import { WRAPPING_CONTEXT } from '../contract/settings/signing.ts';
import type { Functions } from './functions.ts';
import type { Network } from './network/network.ts';
import type { Size } from './sizes.ts';

interface SigningKeysProps {
  /** A name makes a key, and an ARN brings one. */
  keys: string[];
  functions: Functions;
  network: Network;
  size: Size;
}

/** The keys that the sender may sign with. The database records which of them is active. */
export class SigningKeys extends Construct {
  readonly arns: string[];
  /** Every mode has it, so that a change to `kms-only` cannot strand the large events that are pending. */
  readonly wrappingKeyArn: string;

  constructor(scope: Construct, id: string, { keys, functions, network, size }: SigningKeysProps) {
    super(scope, id);
    const { sender, migrate, operator } = functions;
    this.arns = keys.map((key) =>
      Token.isUnresolved(key) || key.startsWith('arn:') ? key : this.#createKey(key, sender.role as IRole, size).keyArn,
    );
    this.wrappingKeyArn = this.#createWrappingKey(sender.role as IRole, size).keyArn;
    for (const [caller, action, wrappingAction] of [
      [sender, 'kms:Sign', 'kms:Decrypt'],
      [migrate, 'kms:GetPublicKey', 'kms:GenerateDataKeyPairWithoutPlaintext'],
      [operator, 'kms:GetPublicKey', 'kms:GenerateDataKeyPairWithoutPlaintext'],
    ] as const) {
      caller.addToRolePolicy(new PolicyStatement({ actions: [action], resources: this.arns }));
      caller.addToRolePolicy(
        new PolicyStatement({
          actions: [wrappingAction],
          resources: [this.wrappingKeyArn],
          conditions: { StringEquals: { 'kms:EncryptionContext:purpose': WRAPPING_CONTEXT.purpose } },
        }),
      );
      network.allowService(caller, 'KMS');
    }
  }

  #createKey(name: string, signer: IRole, size: Size): Key {
    const key = new Key(this, `Key-${name}`, {
      description: `Signs webhooks (${this.node.path}/${name})`,
      keySpec: KeySpec.ECC_NIST_EDWARDS25519,
      keyUsage: KeyUsage.SIGN_VERIFY,
      ...removalOf(size),
    });
    key.addToResourcePolicy(denial('OnlyTheSenderSigns', 'kms:Sign', signer));
    return key;
  }

  #createWrappingKey(signer: IRole, size: Size): Key {
    const key = new Key(this, 'WrappingKey', {
      description: `Encrypts the wrapped webhook signing keys (${this.node.path})`,
      // KMS keeps the old key material, so stored ciphertexts stay readable.
      enableKeyRotation: true,
      ...removalOf(size),
    });
    key.addToResourcePolicy(denial('OnlyTheSenderDecrypts', 'kms:Decrypt', signer));
    // Re-encrypting would move a private key under another KMS key, where it could be decrypted.
    key.addToResourcePolicy(denial('NoOneReEncrypts', 'kms:ReEncryptFrom'));
    return key;
  }
}

function removalOf({ removalPolicy }: Size): { removalPolicy: RemovalPolicy; pendingWindow: Duration } {
  return { removalPolicy, pendingWindow: Duration.days(removalPolicy === RemovalPolicy.DESTROY ? 7 : 30) };
}

/** Without these denials, any role with `kms:*` could forge an event for every merchant. */
function denial(sid: string, action: string, exempt?: IRole): PolicyStatement {
  return new PolicyStatement({
    sid,
    effect: Effect.DENY,
    principals: [new AnyPrincipal()],
    actions: [action],
    resources: ['*'],
    conditions: exempt && { ArnNotEquals: { 'aws:PrincipalArn': exempt.roleArn } },
  });
}
