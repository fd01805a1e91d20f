// What a Menshen plugin sees. For `fetch`, `URL` and the like, add TypeScript's "webworker" lib.

declare namespace menshen {
  /** Offers a tool. Call it while the script loads. */
  function tool<Args = any>(definition: Tool<Args>): void;
  /** Offers a slash command. Call it while the script loads. */
  function command(definition: Command): void;
  /** Watches an event. Needs `events:subscribe`. */
  function on(event: EventName, handler: (event: Event, ctx: Context) => unknown): void;
  /** The `ctx` that tools get, for code that runs while the script loads. */
  const ctx: Context;

  interface Tool<Args> {
    name: string;
    description?: string;
    /** A JSON Schema for the arguments. */
    parameters?: object;
    /** A string result is the content, and anything else is given as JSON. Throw to fail. */
    run(args: Args, ctx: Context): unknown;
  }

  interface Command {
    name: string;
    description?: string;
    /** `args` is the text after the name. The result is printed, unless it is an `Action`. */
    run(args: string, ctx: Context): unknown;
  }

  type Action = { print: string } | { send_user_message: string } | { error: string };

  type EventName =
    | "session_start"
    | "before_agent_start"
    | "input"
    | "turn_start"
    | "tool_execution_start"
    | "tool_execution_end"
    | "turn_end"
    | "message_end"
    | "session_before_compact"
    | "session_compact"
    | "session_shutdown"
    | (string & {});

  interface Event {
    event: EventName;
    tool_name?: string;
    tool_call_id?: string;
    arguments: Record<string, any>;
    cwd: string;
    session_id: string;
  }

  /** What a member of `ctx` throws when the host refuses the call or the call goes wrong. */
  interface Failure extends Error {
    name: "Failure";
    kind: "denied" | "unavailable" | "invalid" | "limit" | "failed" | (string & {});
    /** What the operator can change so that the call succeeds. */
    hint?: string;
  }

  /**
   * The host's operations. Each returns its result directly, so `await` is optional.
   * Test for an optional grant with `if (ctx.storage)`. An app with operations of its own
   * describes them by declaring this interface again.
   */
  interface Context {
    fs: {
      /** Needs `fs:read`. */
      read(path: string): string;
      /** Needs `fs:read`. */
      list(path: string): { name: string; kind: "file" | "dir" | "symlink" | "other"; size: number }[];
      /** Needs `fs:write`. */
      write(path: string, text: string): null;
      /** Needs `fs:write` with `allow_delete`. */
      delete(path: string): null;
    };
    /** Needs `network:host` or `network:any`. */
    http: {
      /** Answers for any status. A redirect is returned, not followed. */
      request(request: {
        url: string;
        method?: string;
        headers?: Record<string, string>;
        body?: string;
      }): { status: number; headers: Record<string, string>; body: string };
    };
    /** Needs `storage:kv`. */
    storage: {
      get(key: string): string | null;
      set(key: string, value: string): null;
      delete(key: string): null;
      keys(): string[];
    };
    config: {
      /** A value from the `config` table of the plugin's entry. */
      get(key: string): string | null;
    };
    env: {
      /** One of the host's environment variables. Needs `env:read`. */
      read(name: string): string | null;
    };
    ui: {
      /** Shows the operator one line. */
      notify(text: string): null;
    };
    context: {
      /** Replaces this plugin's part of the agent's prompt. Needs `context:set`. */
      set(text: string): null;
    };
    message: {
      /** Steers or starts a turn of the agent. Needs `message:send`. */
      send(text: string): null;
    };
    tool: {
      /** Runs one of the agent's built-in tools. Needs `tool:call`. */
      call(name: string, args: object): { content: string; is_error: boolean };
    };
  }
}
