import type { ListedWatchpoint, WatchpointSpec } from '../api/watch';
import type { Engine } from '../engine/engine';

/** A dump's watchpoints, in the form that a watch file has. `check` evaluates them. */
export class Watchpoints {
  constructor(private readonly engine: Engine) {}

  add(watchpoint: WatchpointSpec): Promise<ListedWatchpoint> {
    return this.engine.call('watchpoints.add', watchpoint);
  }

  async list(): Promise<ListedWatchpoint[]> {
    return (await this.engine.call('watchpoints.list', {})).watchpoints;
  }

  /** Takes an id and the changes, or a whole watchpoint with its id. */
  update(
    target: number | (Partial<WatchpointSpec> & { id: number }),
    changes: Partial<WatchpointSpec> = {},
  ): Promise<ListedWatchpoint> {
    const watchpoint = typeof target === 'number' ? { ...changes, id: target } : target;
    return this.engine.call('watchpoints.update', watchpoint);
  }

  /** Without an argument, removes them all. */
  async remove(target?: number | { id: number }): Promise<void> {
    await this.engine.call('watchpoints.remove', {
      id: typeof target === 'object' ? target.id : target,
    });
  }
}
