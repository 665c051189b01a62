import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';

import type { PlacedFile } from '../../engine/engine';
import { attempt } from '../state/notice';
import { openFiles, openPickedFiles } from './sources';

async function filesUnder(entry: FileSystemEntry): Promise<PlacedFile[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => {
      (entry as FileSystemFileEntry).file(resolve, reject);
    });
    return [{ path: entry.fullPath.replace(/^\//, ''), file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: PlacedFile[][] = [];
  // A reader hands out a folder in batches, and ends with an empty one.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => {
      reader.readEntries(resolve, reject);
    });
    if (batch.length === 0) return found.flat();
    found.push((await Promise.all(batch.map(filesUnder))).flat());
  }
}

async function openDropped(data: DataTransfer): Promise<void> {
  const entries = [...data.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (entries.some((entry) => entry.isDirectory)) {
    openFiles((await Promise.all(entries.map(filesUnder))).flat(), entries[0]?.name);
  } else {
    openPickedFiles([...data.files]);
  }
}

/** Takes files dropped anywhere on the page, unless something under the pointer has taken them. */
export function DropTarget(): VNode | null {
  const [hint, setHint] = useState<string>();
  useEffect(() => {
    const listening = new AbortController();
    const listen = (type: 'dragover' | 'drop', handle: (data: DataTransfer) => void) => {
      const listener = (event: DragEvent) => {
        if (event.defaultPrevented || !event.dataTransfer?.types.includes('Files')) return;
        event.preventDefault();
        handle(event.dataTransfer);
      };
      addEventListener(type, listener, listening);
    };
    const hide = () => {
      setHint(undefined);
    };
    listen('dragover', () => {
      setHint('Drop a dump to open it, or a training script to see its code');
    });
    listen('drop', (data) => {
      setHint('Listing the files…');
      attempt(openDropped(data).finally(hide));
    });
    addEventListener('dragleave', hide, listening);
    return () => {
      listening.abort();
    };
  }, []);
  return hint ? <div class="drop-hint">{hint}</div> : null;
}
