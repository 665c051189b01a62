import { DumplensError, type Result } from './engine';
import type { RangeFile } from './range_cache';
import { beginsWith, downloadWhole, remoteFile, shown } from './remote_file';

/** Sends a request that needs no open dump. */
export type Ask = (method: string, params: object, bytes: Uint8Array) => Promise<unknown>;

/** One file of an index, as far as it could be fetched and read. */
interface Part {
  fileName: string;
  file?: RangeFile;
  listing?: Result<'index.listing'>;
  failure?: unknown;
}

export const INDEX_FOLDER = 'dumplens-index';
const FIRST_FILE = 'index.dlindex';
const PARALLEL_DOWNLOADS = 6;
const MAGIC = 'DLINDEX\n';

/** The query stays, since it may be a signature for everything below a prefix. */
function extended(url: URL, suffix: string): URL {
  const longer = new URL(url);
  longer.pathname =
    url.pathname.replace(/\/$/, '') + suffix.split('/').map(encodeURIComponent).join('/');
  return longer;
}

/** The index of the dump at `url`: inside a folder, beside a file. */
export class RemoteIndex {
  private readonly folder: string;

  constructor(
    private readonly url: URL,
    private readonly name: string,
    kind: 'folder' | 'file',
    private readonly ask: Ask,
  ) {
    this.folder = `${kind === 'folder' ? '/' : '.'}${INDEX_FOLDER}/`;
  }

  exists(): Promise<boolean> {
    return beginsWith(extended(this.url, this.folder + FIRST_FILE), MAGIC);
  }

  /** The index's own files. The core names those that are missing or damaged. */
  async ownFiles(): Promise<RangeFile[]> {
    return (await this.downloadAll()).flatMap(({ file }) => file ?? []);
  }

  /**
   * The files of a folder, and those of its index. Without a shard some tensors would not even be
   * listed, and the rest might pass for a healthy dump, so that is an error here.
   */
  async folderFiles(): Promise<RangeFile[]> {
    const files = new Map<string, RangeFile>();
    for (const { fileName, file, listing, failure } of await this.downloadAll()) {
      if (!file || !listing) throw this.cannotList(fileName, failure);
      files.set(file.path, file);
      for (const [below, size, modified] of listing.files) {
        const listed = { path: `${this.name}/${below}`, size, modified };
        files.set(listed.path, remoteFile(extended(this.url, `/${below}`), listed));
      }
    }
    return [...files.values()];
  }

  private async downloadAll(): Promise<Part[]> {
    const parts = [await this.download(FIRST_FILE)];
    const others = parts[0]?.listing?.other_shards ?? [];
    while (others.length > 0) {
      const batch = others.splice(0, PARALLEL_DOWNLOADS);
      parts.push(...(await Promise.all(batch.map((fileName) => this.download(fileName)))));
    }
    return parts;
  }

  private async download(fileName: string): Promise<Part> {
    const part: Part = { fileName };
    const suffix = this.folder + fileName;
    try {
      const { file, bytes } = await downloadWhole(extended(this.url, suffix), this.name + suffix);
      part.file = file;
      part.listing = (await this.ask('index.listing', {}, bytes)) as Result<'index.listing'>;
    } catch (failure) {
      part.failure = failure;
    }
    return part;
  }

  private cannotList(fileName: string, cause: unknown): DumplensError {
    const { code = 'network', message = '' } = cause as Partial<DumplensError>;
    return new DumplensError(
      code,
      `${shown(this.url)}: a folder opens from its address only with its whole index, which ` +
        `\`dumplens index\` writes, and ${fileName} is missing or damaged (${message})`,
    );
  }
}
