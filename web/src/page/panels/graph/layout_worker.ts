import { Graphviz } from '@hpcc-js/wasm-graphviz';

const loading = Graphviz.load();

// DOT text in, Graphviz's `plain` text out; null if it gave up.
addEventListener('message', ({ data: dot }: MessageEvent<string>) => {
  loading
    .then((graphviz) => graphviz.layout(dot, 'plain', 'dot'))
    .then(
      (plain) => {
        postMessage(plain);
      },
      () => {
        postMessage(null);
      },
    );
});
