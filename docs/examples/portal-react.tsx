/** @jsxImportSource react */
import { mountPortal, stepUpInPopup } from 'paygate-webhooks/portal';
import { useEffect, useRef } from 'react';

const stepUp = stepUpInPopup((nonce) => `/auth/step-up?nonce=${nonce}`);

export function Webhooks({ scopeId, isOwner }: { scopeId: string; isOwner: boolean }) {
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const portal = mountPortal(element.current, { scopeId, stepUp: isOwner ? stepUp : undefined });
    return portal.unmount;
  }, [scopeId, isOwner]);
  return <div ref={element} />;
}
