/** Long enough for the browser to have started saving. */
const KEEP_URL_MS = 60_000;

export function download(fileName: string, content: Blob | Uint8Array | string): void {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([content as BlobPart]));
  link.download = fileName;
  link.click();
  setTimeout(() => {
    URL.revokeObjectURL(link.href);
  }, KEEP_URL_MS);
}
