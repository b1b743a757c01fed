export const DEMO_SCOPE_ID = '5f6dcff9-4463-4908-adce-5fc6bc3b4b25';

/** The session claims of the demo merchant's owner, who may do everything. */
export const DEMO_OWNER = {
  sub: 'demo-owner',
  scope_id: DEMO_SCOPE_ID,
  scope_type: 'merchant',
  roles: ['merchant_owner'],
  permissions: ['settings:read', 'webhooks:read', 'webhooks:manage'],
  contracts: ['settings', 'webhooks'],
};

export const SESSION_COOKIE = '__Host-bo_session';

/** A back-office would look these up among its users. */
export const DEMO_NAMES = new Map([
  ['demo-owner', 'Merchant owner'],
  ['demo-support', 'Merchant support'],
  ['demo-preview', 'Theme preview'],
]);
