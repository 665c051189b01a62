import { useEffect, useState } from 'preact/hooks';

let queue = Promise.resolve();

/** Frames stop in a hidden tab, where there is nobody to keep waiting. */
function afterNextFrame(): Promise<void> {
  return new Promise((resolve) => {
    if (document.hidden) resolve();
    else requestAnimationFrame(() => setTimeout(resolve));
  });
}

/** False at first. Components that appear together turn true in a frame each, not in one long task. */
export function useOwnFrame(): boolean {
  const [isDue, setDue] = useState(false);
  useEffect(() => {
    queue = queue.then(() => {
      setDue(true);
      return afterNextFrame();
    });
  }, []);
  return isDue;
}
