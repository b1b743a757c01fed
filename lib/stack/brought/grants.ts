import { Names, Reference, Resource, Stack, Tokenization } from 'aws-cdk-lib';
import { Grant, type IGrantable, type IIdentity, Policy } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';

/**
 * Grants rights on the service's resources without making two stacks depend on each other.
 *
 * CDK puts a grant in the grantee's stack, which then depends on ours. That is a cycle if ours already depends on
 * that stack, for its VPC say. Such a grantee gets a policy in our stack instead.
 */
export class Grants extends Construct {
  readonly #lenders: Stack[];

  constructor(scope: Construct, id: string, settings: object) {
    super(scope, id);
    this.#lenders = stacksBehind(settings).filter((stack) => stack !== Stack.of(this));
  }

  allow(grantee: IGrantable, action: string, ...resourceArns: string[]): Grant {
    const principal = grantee.grantPrincipal;
    const isUpstream = isIdentity(principal) && this.isUpstream(principal);
    return Grant.addToPrincipal({
      grantee: isUpstream ? this.#policyOf(principal) : grantee,
      actions: [action],
      resourceArns,
    });
  }

  /** Whether our stack depends on the one that holds this, so that it cannot refer to ours. */
  isUpstream(construct: Construct): boolean {
    return [...this.#lenders, ...Stack.of(this).dependencies].includes(Stack.of(construct));
  }

  #policyOf(identity: IIdentity): Policy {
    const id = Names.uniqueId(identity);
    const existing = this.node.tryFindChild(id);
    if (existing) return existing as Policy;
    // The name holds the stack's, so that two deployments can grant to one role.
    const policy = new Policy(this, id, { policyName: Names.uniqueResourceName(this, { maxLength: 128 }) });
    identity.attachInlinePolicy(policy);
    return policy;
  }
}

function isIdentity(principal: object): principal is IIdentity {
  return Construct.isConstruct(principal) && 'attachInlinePolicy' in principal;
}

/** The stacks that create the resources which a setting holds, whole or by one of their attributes. */
function stacksBehind(value: unknown): Stack[] {
  if (Construct.isConstruct(value)) return Resource.isOwnedResource(value) ? [Stack.of(value)] : [];
  if (typeof value === 'string') {
    const references = Tokenization.reverseString(value).tokens.filter(Reference.isReference);
    return references.map(({ target }) => Stack.of(target));
  }
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stacksBehind) : [];
}
