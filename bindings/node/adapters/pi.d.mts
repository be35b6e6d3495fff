import type { Runner } from "../index.js";

/** What the adapter uses of pi's package. */
export interface Pi {
  getShellConfig(shellPath?: string): { shell: string; args: string[]; commandTransport?: string | undefined };
  getAgentDir(): string;
}

export interface BashOptions {
  /** pi's package. By default it is imported, under its newer name or its older one. */
  pi?: Pi | undefined;
  /** As pi's setting of that name. */
  shellPath?: string | undefined;
  /** Owns the commands, and what they leave running. The default ends with the process. */
  runner?: Pick<Runner, "run"> | undefined;
}

/** The same as pi's type of this name. */
export interface BashOperations {
  exec(
    command: string,
    cwd: string,
    options: {
      onData: (data: Buffer) => void;
      signal?: AbortSignal | undefined;
      /** In seconds. */
      timeout?: number | undefined;
      env?: NodeJS.ProcessEnv | undefined;
    },
  ): Promise<{ exitCode: number | null }>;
}

export function createBashOperations(options?: BashOptions): BashOperations;
