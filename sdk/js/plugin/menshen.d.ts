// What a Menshen plugin sees. For `fetch`, `URL` and the like, add TypeScript's "webworker" lib.
// `Context` is in the file below. Test for an optional grant with `if (ctx.storage)`.
/// <reference path="operations.d.ts" />

declare namespace menshen {
  /** Offers a tool. Call it while the script loads. */
  function tool<Args = any>(definition: Tool<Args>): void;
  /** Offers a slash command. Call it while the script loads. */
  function command(definition: Command): void;
  /** Watches an event. Needs `events:subscribe`. */
  function on(event: EventName, handler: (event: Event, ctx: Context) => unknown): void;
  /** Makes a tool's result that has images, files or structured data. */
  function result(parts: ResultParts): RichResult;
  /** The `ctx` that tools get, for code that runs while the script loads. */
  const ctx: Context;

  interface Tool<Args> {
    name: string;
    description?: string;
    /** A JSON Schema for the arguments. */
    parameters?: object;
    /** Its name for people. */
    title?: string;
    annotations?: Annotations;
    /** A JSON Schema for its structured result, which the host checks. */
    outputSchema?: object;
    /**
     * A string result is the content, `menshen.result` makes a rich one, and anything else is given
     * as JSON. Throw to fail.
     */
    run(args: Args, ctx: Context): unknown;
  }

  /** Hints for an MCP client. */
  interface Annotations {
    title?: string;
    readOnlyHint?: boolean;
    destructiveHint?: boolean;
    idempotentHint?: boolean;
    openWorldHint?: boolean;
  }

  interface ResultParts {
    content?: Content[];
    structuredContent?: object;
    isError?: boolean;
  }

  type RichResult = Readonly<ResultParts>;

  /** Bytes, or their Base64. */
  type Data = ArrayBuffer | ArrayBufferView | string;

  type Content =
    | { type: "text"; text: string }
    | { type: "image" | "audio"; data: Data; mimeType: string }
    | { type: "resource_link"; uri: string; name: string; description?: string; mimeType?: string }
    | { type: "resource"; resource: { uri: string; mimeType?: string } & ({ text: string } | { blob: Data }) };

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
}

interface SubtleCrypto {
  /** In a plugin, the data can also be a stream. */
  digest(algorithm: string | { name: string }, data: ReadableStream<Uint8Array>): Promise<ArrayBuffer>;
}
