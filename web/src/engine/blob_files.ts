import { streamBlob } from './blob_stream';
import type { PlacedFile, Source } from './engine';
import { byPath } from './host_files';
import { RangeCache, type RangeFile } from './range_cache';

/** Exists in browser workers only. */
declare const FileReaderSync:
  (new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer }) | undefined;

/** Gives each file its path, which does not survive a trip to a worker otherwise. */
export function placeFiles(source: Exclude<Source, string | URL>): PlacedFile[] {
  return Array.from<Blob | PlacedFile, PlacedFile>(
    source instanceof Blob ? [source] : source,
    (item) => {
      if (!(item instanceof Blob)) return item;
      const { name = 'dump', webkitRelativePath = '' } = item as Partial<File>;
      return { path: webkitRelativePath === '' ? name : webkitRelativePath, file: item };
    },
  );
}

export function blobFile({ path, file }: PlacedFile): RangeFile {
  const slice = (offset: number, length: number): Blob => file.slice(offset, offset + length);
  return {
    path,
    size: file.size,
    modified: (file as Partial<File>).lastModified ?? 0,
    fetch: async (offset, length) => new Uint8Array(await slice(offset, length).arrayBuffer()),
    ...(typeof FileReaderSync !== 'undefined' && {
      readNow: (offset, length) =>
        new Uint8Array(new FileReaderSync().readAsArrayBuffer(slice(offset, length))),
      stream: (offset, length) => streamBlob(slice(offset, length)),
    }),
  };
}

export function openBlobs(files: PlacedFile[]): RangeCache {
  const list = files.map(blobFile).sort(byPath);
  const tops = [...new Set(list.map(({ path }) => path.split('/')[0]))];
  const more = tops.length > 1 ? ` and ${String(tops.length - 1)} more` : '';
  return new RangeCache((tops[0] ?? 'the chosen folder') + more, list, false);
}
