import type { Command } from 'commander';
import { addEventCommands } from './commands/events.ts';
import { addFleetCommands } from './commands/fleet.ts';
import { addHealthCommands } from './commands/health.ts';
import { addKeyCommands } from './commands/keys.ts';
import { addMerchantCommands } from './commands/merchant.ts';
import { createToolkit, type LocalOperator } from './commands/toolkit.ts';

export type { LocalOperator };

export function addOperatorCommands(program: Command, local: LocalOperator): void {
  const toolkit = createToolkit(local);
  for (const addCommands of [
    addHealthCommands,
    addFleetCommands,
    addEventCommands,
    addMerchantCommands,
    addKeyCommands,
  ]) {
    addCommands(program, toolkit);
  }
}
