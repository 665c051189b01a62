import { baseName, scriptLines } from '../state/scripts';
import { navigate } from '../state/view';

const CONTEXT_LINES = 3;

export interface SourceFrame {
  /** Empty for a line that is only text. */
  file: string;
  line: number;
  code: string;
}

/** Lists the nodes that a line made. */
export function showNodesOfLine({ file, line, code }: SourceFrame): void {
  navigate({ panel: ['nodes'], extra: { source: file ? `${file}:${String(line)}` : code } });
}

export function locationText({ file, line }: SourceFrame): string {
  return file && `${baseName(file)}:${String(line)}`;
}

function Excerpt({ frame, lines }: { frame: SourceFrame; lines: string[] }) {
  const first = Math.max(1, frame.line - CONTEXT_LINES);
  const shown = lines.slice(first - 1, frame.line + CONTEXT_LINES);
  const indent = Math.min(...shown.map((text) => text.search(/\S/)).filter((at) => at >= 0));
  return (
    <pre class="excerpt" tabIndex={0}>
      {shown.map((text, index) => (
        <span key={index} class={first + index === frame.line ? 'current' : undefined}>
          <i>{first + index}</i>
          {text.slice(indent)}
        </span>
      ))}
    </pre>
  );
}

function Frame({ frame }: { frame: SourceFrame }) {
  const lines = scriptLines(frame.file);
  const matches = lines?.[frame.line - 1]?.includes(frame.code.trim());
  return (
    <li>
      {frame.file && (
        <button
          type="button"
          class="link"
          title={`${frame.file}: list the nodes of this line`}
          onClick={() => {
            showNodesOfLine(frame);
          }}
        >
          {locationText(frame)}
        </button>
      )}
      {lines && matches ? <Excerpt frame={frame} lines={lines} /> : <code>{frame.code}</code>}
      {lines && !matches && <span class="muted">The dropped script has another line here.</span>}
    </li>
  );
}

/** Innermost first, with the code around each line once the script has been dropped on the page. */
export function SourceStack({ frames }: { frames: readonly SourceFrame[] }) {
  return (
    <ol class="source-stack">
      {frames.map((frame, index) => (
        <Frame key={index} frame={frame} />
      ))}
    </ol>
  );
}
