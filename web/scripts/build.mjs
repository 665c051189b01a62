// Bundles the page (build/web) and the JavaScript package (build/npm) around the WASM core.
//
//   node scripts/build.mjs [--fast] [page] [npm]
//
// --fast leaves out minifying, type declarations and the package's browser bundle.

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { build } from 'vite';
import { viteSingleFile } from 'vite-plugin-singlefile';

import { built, root, sharedConfig, web } from './vite_shared.mjs';

const words = process.argv.slice(2);
const isFast = words.includes('--fast');
const wants = (part) => words.includes(part) || words.every((word) => word.startsWith('--'));
const common = { target: 'es2022', reportCompressedSize: false, chunkSizeWarningLimit: Infinity };

function buildPage() {
  return build({
    ...sharedConfig([viteSingleFile()]),
    build: {
      ...common,
      outDir: built('web'),
      emptyOutDir: true,
      minify: !isFast,
      modulePreload: false,
    },
  });
}

function buildForNode() {
  const input = { node: 'src/package/index.ts', cli: 'src/npx/main.ts' };
  const entries = Object.entries(input).map(([name, file]) => [name, path.join(web, file)]);
  return build({
    ...sharedConfig(),
    resolve: { alias: [{ find: /\/(platform|page)$/, replacement: '/$1_node' }] },
    build: {
      ...common,
      ssr: true,
      outDir: built('npm'),
      emptyOutDir: true,
      rollupOptions: {
        input: Object.fromEntries(entries.filter(([, file]) => fs.existsSync(file))),
        // Beside core.wasm, which they find through their own address.
        output: { chunkFileNames: 'shared-[name].js' },
      },
    },
  });
}

function buildForBrowsers() {
  return build({
    ...sharedConfig(),
    build: {
      ...common,
      outDir: built('npm'),
      emptyOutDir: false,
      lib: { entry: path.join(web, 'src/package/index.ts'), formats: ['es'], fileName: 'browser' },
      rollupOptions: { external: ['ws'], output: { chunkFileNames: 'browser-[name].js' } },
    },
  });
}

function writeDeclarations() {
  const types = built('npm/types');
  execFileSync(
    process.execPath,
    ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.package.json'],
    {
      cwd: web,
      stdio: 'inherit',
    },
  );
  // Node's module resolution wants the extensions that a bundler lets the source leave out.
  const folders = [types];
  for (const folder of folders) {
    for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
      const file = path.join(folder, entry.name);
      if (entry.isDirectory()) folders.push(file);
      else
        fs.writeFileSync(
          file,
          fs.readFileSync(file, 'utf8').replace(/(['"])(\.\.?\/[\w/.]+)\1/g, "'$2.js'"),
        );
    }
  }
}

function writeManifest() {
  const readJson = (file) => JSON.parse(fs.readFileSync(path.join(web, file), 'utf8'));
  const version = /VERSION (\d+\.\d+\.\d+)/.exec(
    fs.readFileSync(path.join(root, 'CMakeLists.txt'), 'utf8'),
  )[1];
  const manifest = {
    ...readJson('src/package/manifest.json'),
    version,
    dependencies: { ws: `^${readJson('package.json').dependencies.ws}` },
  };
  fs.writeFileSync(built('npm/package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
}

async function buildPackage() {
  await buildForNode();
  writeManifest();
  for (const file of ['build/wasm/core.wasm', 'build/web/index.html', 'README.md', 'LICENSE']) {
    const source = path.join(root, file);
    if (!isFast || fs.existsSync(source))
      fs.copyFileSync(source, built('npm', path.basename(file)));
  }
  if (isFast) return;
  await buildForBrowsers();
  writeDeclarations();
}

if (wants('page')) await buildPage();
if (wants('npm')) await buildPackage();
