/** How the intake queue is consumed, on AWS and on the local stack. */
export const INTAKE_LIMITS = {
  /** A larger batch needs a batch window, which can add 20 s at low traffic. */
  messagesPerInvocation: 10,
  /** Time for the whole batch to fail, and then for each of its messages to be tried alone. */
  timeoutSeconds: 40,
  /** Bounds the database connections that a backlog can take. */
  concurrency: 10,
} as const;
