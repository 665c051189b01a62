import './values.css';

import type { Extension } from '../../extension';
import { ValuesPanel } from './values_panel';

export default {
  panels: [{ id: 'values', title: 'Values', region: 'bottom', order: 10, component: ValuesPanel }],
  shortcuts: [{ key: 'Ctrl+End', description: 'In the values: go to the last element' }],
} satisfies Extension;
