// The last page in the step-up's popup.
import { finishStepUp } from '../../portal/popup.ts';

const { nonce = '', token = '' } = (document.querySelector('[data-token]') as HTMLElement).dataset;
finishStepUp(nonce, token);
