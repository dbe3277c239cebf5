// SPDX-License-Identifier: Apache-2.0
// The data of the timeline view, from web/views/tracks.c and series.c. Times are nanoseconds from the first sample, and
// a list by activity has running, blocked and runnable.

interface Stretch {
  start: number;
  end: number;
}

/** The sample type that an activity's amounts come from. Times are nanoseconds, whatever the type's unit. */
interface Measure {
  column: number;
  type: string;
  is_time: boolean;
}

interface Thread {
  /** As the option `tid` takes it. */
  id: string;
  name: string;
  /** Not positive if the recording has none. */
  tid: number;
}

interface Track extends Thread {
  process: string;
  pid: number;
  amounts: number[];
  /** By activity: a letter for each cell, from "a" for nothing to "z" for a full one; or no letters. */
  levels: string[];
}

interface ThreadsResult extends Stretch {
  measures: (Measure | null)[];
  /** The busiest first. */
  tracks: Track[];
  dropped: number;
}

/** The places and costs of its boxes are times, counted from its start. */
interface ChartResult extends FlameResult, Stretch {
  measures: (Measure | null)[];
  /** Absent if the view has no events. */
  thread?: Thread;
  /** The ids of the threads that the option `tid` chooses. */
  chosen: string[];
  /** Five numbers for each box or group: row, left, and an amount by activity. */
  amounts: number[];
  /** Four for each wait that is wide enough to see: start, end, activity, and the depth of its stack. */
  waits: number[];
}

interface SeriesRow {
  shape: string;
  /** For each point. */
  values: number[];
}

interface SeriesResult {
  /** Whether positions are seconds; otherwise they count the points. */
  has_times: boolean;
  points: { input: number; position: number }[];
  total: SeriesRow;
  rows: (SeriesRow & ReportFrame)[];
}
