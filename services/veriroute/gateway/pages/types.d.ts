// The types that the pages share. "#api" is generated from the gateway's OpenAPI document.

import type { components, paths } from "#api";

declare global {
  type Api = components["schemas"];
  type Paths = paths;
  type Method = "get" | "post" | "put" | "delete";

  /** The parts of a request to an operation. The gateway has defaults for what a body omits. */
  type Parts<Operation> = {
    path?: Operation extends { parameters: { path: infer Path } } ? Path : never;
    query?: Operation extends { parameters: { query?: infer Query } } ? Query : never;
    body?: Operation extends { requestBody: Json<infer Body> } ? Partial<Body> : never;
    keepalive?: boolean;
  };
  type Json<Body> = { content: { "application/json": Body } };
  type Reply<Operation> = Operation extends { responses: { 200: Json<infer Body> } }
    ? Body
    : Operation extends { responses: { 200: unknown } }
      ? Blob
      : Api["Queued"];

  type Cell = Api["Cell"] & {
    typed: Api["TypedValue"][];
    /** The spelling to keep, if those that are `alike` are the same. */
    same?: string;
    skipped?: boolean;
    changed?: boolean;
  };
  type Row = Api["Row"] & { added?: boolean; changed?: boolean };
  type Table = Omit<Api["FormTable"], "rows"> & { rows: Row[] };

  /** What can be undone. */
  type Draft = { cells: Cell[]; tables: Table[]; order: string[]; cursor: string };

  /** What is on screen and is saved at once: a document's form, or a list of its questions. */
  type Sheet = Draft &
    Pick<Api["Form"], "doc_id" | "revision" | "rulings" | "blind" | "attributes"> & {
      id: string;
      isForm: boolean;
      subjects: string[];
      /** How often it has been saved. */
      saves: number;
      /** The cells that the cursor has been on. */
      visited: string[];
      /** The cell as it was before the typing began. Until a key changes it, `text` is `fresh`. */
      editing: { before: Cell; text: string; fresh: boolean } | null;
      /** How many places of repeated values come before those that have a letter. */
      lettered: number;
      /** The last keys, if they picked options. They may turn out to begin a number. */
      digits: string;
      showsLeftOut: boolean;
      objections: Api["Objections"];
      past: Draft[];
    };

  /** One that names no `cell` is about the cell at the cursor. */
  type Edit = { cell?: string } & (
    | { type: "next"; unseen?: string[] }
    | { type: "go" | "undo" | "cancel" | "add" | "clear" | "all" | "skip" }
    | { type: "insist" | "toggleLine" | "mergeLine" | "showLeftOut" | "turnLetters" }
    | { type: "move"; down: number; right: number }
    | { type: "pick"; facts: string[]; key?: string }
    | { type: "same"; keep?: string }
    | { type: "edit"; text?: string }
    | { type: "type"; text: string; start?: number }
    | { type: "word"; text: string }
    | { type: "place"; attribute: string; subject: string | null }
    | { type: "addLine"; table?: string }
    | { type: "checked"; objections: Api["Objections"] }
  );
  type Action = Edit | { type: "confirm" };

  /** A document's text, and the way to its original. */
  type Source = Pick<Api["Form"], "title" | "text">;
  type Originals = {
    summary(): Promise<Api["OriginalSummary"]>;
    image(number: number): Promise<Blob>;
    words(number: number): Promise<Api["PageWords"]>;
  };
  /** A value's place in the text or on the original. */
  type Mark = Api["Spot"] & { state: "current" | "rival" | "asked"; key: string };

  /** The review page. The first of the `sheets` is on screen. */
  type Queue = {
    /** Tasks that are held, and have no sheet yet. */
    unread: Api["FormBody"][];
    sheets: Sheet[];
    done: Sheet[];
    /** Answers that the gateway has yet to acknowledge, oldest first. */
    outbox: Omit<Api["Filled"], "person">[];
    sources: Record<string, Source>;
    /** When the page last moved on, unless the person has done something since. */
    movedAt: number;
    notice: string;
  };
  type News =
    | { type: "claimed"; tasks: Pick<Api["Task"], "id" | "doc_id">[] }
    | { type: "read"; form: Api["Form"] | null; id: string }
    | { type: "held"; tasks: string[] }
    | { type: "sent" }
    | { type: "refused"; cause: string; stale: boolean };
}
