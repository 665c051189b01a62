import { signal } from '@preact/signals';

import type { ExportFormat, FindTarget, Plane, SlicedSubject } from '../../../api/tensor_view';
import { notify } from '../../state/notice';
import { engine } from '../../state/session';
import { navigate, view } from '../../state/view';
import { download } from '../../ui/download';
import { cellOf, positionOf, sliceThrough } from './plane';

/** The download under way. */
export const saving = signal<{ share: number; cancel: () => void } | undefined>(undefined);

/** Puts the cursor on an element of the whole tensor, moving the slice if need be. */
export async function goTo(
  target: FindTarget,
  subject: SlicedSubject,
  plane: Plane,
  cursor: number[] | undefined,
): Promise<void> {
  const asked = view.peek();
  const from = cursor ? positionOf(cursor, plane.shape) + 1 : 0;
  const reply = await engine.peek()?.call('tensor.find', { ...subject, target, from });
  if (!reply || view.peek().node !== asked.node) return;
  if (!reply.found) {
    notify(target === 'non_finite' ? 'Every value is finite.' : 'No value is finite.');
    return;
  }
  const element = reply.found.index;
  navigate({ element, ...(!cellOf(plane, element) && { slice: sliceThrough(plane, element) }) });
}

export async function saveSlice(subject: SlicedSubject, format: ExportFormat): Promise<void> {
  const dump = engine.peek();
  if (!dump) return;
  const controller = new AbortController();
  const cancel = () => {
    controller.abort();
  };
  // As blobs, the pieces of a huge tensor can wait on disk.
  const pieces: Blob[] = [];
  try {
    for (let first: number | null = 0; first !== null && !controller.signal.aborted;) {
      const params: SlicedSubject & { format: ExportFormat; first: number } = {
        ...subject,
        format,
        first,
      };
      const { json, bytes } = await dump.callForBytes('tensor.export', params);
      pieces.push(new Blob([bytes as BlobPart]));
      first = json.next;
      if (first === null) download(json.file_name, new Blob(pieces));
      else saving.value = { share: first / json.total, cancel };
    }
  } finally {
    saving.value = undefined;
  }
}
