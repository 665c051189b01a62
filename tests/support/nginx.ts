import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';

import { onTestFinished, vi } from 'vitest';

import { scratchFolder } from './builds';

export interface Nginx {
  origin: string;
  /** Every request so far, with the bytes of its reply. */
  requests(): Promise<{ uri: string; status: number; bytes: number }[]>;
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** Serves a folder until the test ends. `directives` go into the `location` block. */
export async function startNginx(root: string, directives = ''): Promise<Nginx> {
  const [home, port] = [scratchFolder(), await freePort()];
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  writeFileSync(
    join(home, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
     http {
       ${temporary.map((kind) => `${kind}_temp_path ${kind};`).join(' ')}
       log_format plain '$status $body_bytes_sent $request_uri';
       server {
         listen 127.0.0.1:${port};
         location = /ready { access_log off; return 204; }
         location / { root ${root}; access_log access.log plain; ${directives} }
         access_log off;
       }
     }`,
  );
  const nginx = spawn('nginx', ['-p', home, '-c', 'nginx.conf', '-e', 'stderr'], {
    stdio: 'ignore',
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
  });
  onTestFinished(() => void nginx.kill());
  const origin = `http://127.0.0.1:${port}`;
  // One process answers in order, so after this the log holds all that came before.
  const settle = () => vi.waitFor(() => fetch(`${origin}/ready`), { timeout: 60_000 });
  await settle();
  return {
    origin,
    async requests() {
      await settle();
      const lines = readFileSync(join(home, 'access.log'), 'utf8').split('\n').filter(Boolean);
      return lines.map((line) => {
        const [status, bytes, uri = ''] = line.split(' ');
        return { uri, status: Number(status), bytes: Number(bytes) };
      });
    },
  };
}
