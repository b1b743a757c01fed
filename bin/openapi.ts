import { writeFileSync } from 'node:fs';
import { openApiDocument } from '../lib/contract/openapi/document.ts';

writeFileSync(new URL('../docs/openapi.json', import.meta.url), JSON.stringify(openApiDocument(), null, 2));
