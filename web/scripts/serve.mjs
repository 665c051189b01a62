// Serves the page from its source and reloads it on every edit. Run tools/build once first.

import { createServer } from 'vite';

import { sharedConfig } from './vite_shared.mjs';

const server = await createServer({ ...sharedConfig(), logLevel: 'info' });
await server.listen();
server.printUrls();
