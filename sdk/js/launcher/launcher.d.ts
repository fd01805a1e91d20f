/** What a launcher plugin's hooks receive. A member that was not granted is `undefined`. */
declare namespace Launcher {
  /** What a write returns. A refusal throws instead. */
  interface Outcome {
    ok: boolean;
    message: string;
    /** The backup that was made: by `saves.backup`, or by a `saves.restore` that replaced a world. */
    backup?: string;
  }

  /** What a refused call throws. */
  interface Failure extends Error { kind: string; hint?: string }

  interface World { name: string; sizeBytes: number; modifiedAt: string | null }
  interface Backup { name: string; save: string; sizeBytes: number; createdAt: string; createdBy: string | null }
  interface Instance { id: string; sizeBytes: number; running: boolean }
  interface Reply { status: number; ok: boolean; contentType: string | null; body: string }
  type AccountType = "microsoft" | "external" | "offline";
  type EventName = "launcher.ready" | "game.launched" | "game.exited";

  interface Task {
    id: string;
    title: string;
    state: "Running" | "Completed" | "Failed" | "Cancelled";
    /** From 0 to 1. */
    progress: number;
    detail: string;
  }

  interface GameStatus {
    running: boolean;
    versionId: string | null;
    pid: number | null;
    startedAt: string | null;
    uptimeSeconds: number;
  }

  interface Context {
    launcher: { version: string; apiVersion: "1.0" | "2.0" };
    logger: Record<"info" | "warn" | "error", (text: string) => void>;
    accounts: {
      current(): { mode: "online" | "offline"; name: string | null; type: AccountType | null; ready: boolean; reason?: string };
      list(): { id: string; name: string; type: AccountType; isDefault: boolean }[];
    };
    instances: {
      list(): Instance[];
      exists(id: string): boolean;
      get(id: string): Instance | null;
      files(id: string, kind?: string): { name: string; sizeBytes: number }[];
      rename(id: string, name: string): Outcome;
      delete(id: string): Outcome;
    };
    saves: {
      list(): World[];
      /** Oldest first. */
      backups(): Backup[];
      backup(save: string): Outcome;
      restore(backup: string): Outcome;
      deleteBackup(backup: string): Outcome;
      delete(save: string): Outcome;
    };
    game: { status(): GameStatus; isRunning(): boolean; kill(): Outcome };
    logs: Record<"game" | "launcher", (lines?: number) => string[]>;
    settings: { get(): Record<string, string>; set(settings: object | string): Outcome };
    storage: {
      get(key: string): any;
      set(key: string, value: unknown): Outcome;
      delete(key: string): Outcome;
      keys(): string[];
      clear(): Outcome;
    };
    files: {
      read(name: string): string | null;
      write(name: string, text: string): Outcome;
      exists(name: string): boolean;
      list(): string[];
    };
    http: {
      get(url: string): Reply;
      post(url: string, body: string, type?: string): Reply;
      postJson(url: string, json: unknown): Reply;
    };
    download: { file(url: string, name: string, sha1?: string): Outcome };
    tasks: { list(): Task[]; cancel(id?: string): Outcome };
    events: { on(name: EventName): Outcome; off(name: EventName): Outcome; subscribed(): EventName[] };
    ui: { notify(title: string, message?: string): Outcome };
    system: { clipboard(): string; copy(text: string): Outcome; openUrl(url: string): Outcome };
  }

  /** In `beforeGameLaunch`. */
  interface LaunchContext extends Context {
    args: Record<"append" | "appendGame" | "appendJvm" | "removeKey", (text: string) => Outcome>;
    /** `jvmOptions` are those of the launcher's options that a plugin could have added itself. */
    launch: { versionId: string; jvmOptions: string[] };
  }

  /** In `onLauncherEvent`. `data` is JSON text. */
  interface EventContext extends Context {
    event: { name: EventName; data: string };
  }
}
