/** Seconds and hertz. */
export type Point = [number, number];
export type Span = [number, number];

export interface Source {
  name: string;
  colour: string;
  gain: number;
  muted: boolean;
  reach: "marks" | "alike" | "everywhere";
}

/** The open recording, as the server has it. */
export interface Session {
  id: number;
  name: string;
  marksFile: string;
  folder: string;
  rate: number;
  samples: number;
  channels: number;
  isCutShort: boolean;
  method: "auto" | "plca" | "blind" | "ilrma";
  window: number | null;
  strength: number;
  sources: Source[];
  /** Counts the edits. */
  revision: number;
  marks: number;
  canUndo: boolean;
  canRedo: boolean;
  work: {
    stage: "working" | "preview" | "final" | "failed";
    progress: number;
    /** Counts the changes of the result. */
    results: number;
    error: string | null;
  };
}

export interface News {
  version: number;
  session: Session | null;
}

export type Edit =
  | "undo"
  | "redo"
  | "clear"
  | "addSource"
  | { mark: object }
  | { removeSource: string }
  | { source: [string, Partial<Source>] }
  | { settings: { method?: string; window?: number | null; strength?: number } };

/** The visible seconds and hertz. */
export interface View {
  from: number;
  to: number;
  low: number;
  high: number;
  log: boolean;
}

export interface Size {
  width: number;
  height: number;
}

export interface Selection {
  time: Span;
  frequency: Span | null;
}

export interface Tool {
  id: string;
  name: string;
  key: string;
  hint: string;
  /** What a drag outlines. */
  shape: "stroke" | "polygon" | "box" | "time" | "band" | "none";
  /** The tool in a marks file, if it makes a mark. */
  mark?: string;
  startsGroup?: boolean;
}

/** A drag with a tool, until a picture shows its mark. */
export interface Stroke {
  tool: Tool;
  points: Point[];
  /** The brush's radius, in seconds and along the frequency axis. */
  radius: [number, number];
  log: boolean;
  /** The source of the lane that it began on. */
  lane: number | null;
  /** The revision that has it. */
  revision: number;
}

export interface State {
  session: Session | null;
  isOnline: boolean;
  view: View;
  /** The decibels from black to white. */
  range: number;
  showsPaint: boolean;
  tool: string;
  /** The source to paint with. */
  active: number;
  size: number;
  opacity: number;
  harmonics: number;
  strokes: Stroke[];
  /** The revision that the pictures show, or -1 before the first. */
  drawn: number;
  selection: Selection | null;
  /** The names of the sources that play alone. */
  solos: string[];
  isBefore: boolean;
  isLooping: boolean;
  isPlaying: boolean;
  /** The seconds at which playing begins. */
  cursor: number;
}
