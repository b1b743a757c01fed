import type { Command } from 'commander';
import { printableJson } from '../terminal.ts';
import { doctorView } from '../views/doctor.ts';
import { statusView } from '../views/status.ts';
import { announce, type Options, type Toolkit } from './toolkit.ts';

/** The commands that say whether the service as a whole works. */
export function addHealthCommands(program: Command, { add, run, local }: Toolkit): void {
  add(program, 'status', 'show readiness, backlogs, pauses, resends, keys and rejected events').action(
    async (options: Options) => void (await run({ command: 'status' }, options, statusView)),
  );

  add(program, 'doctor', "try each function's links, and say how to mend one that is broken").action(
    async (options: Options) => {
      announce(options);
      const { function: name, origin } = options;
      const lambda =
        name === undefined ? await local.lambda(origin) : (await import('../invoke.ts')).lambdaClient(name);
      const report = await (await import('../doctor/examine.ts')).examine(lambda, name ?? 'operator');
      console.log(options.json ? printableJson(report) : doctorView(report));
      if (!report.ok) process.exitCode = 1;
    },
  );
}
