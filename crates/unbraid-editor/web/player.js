// Plays the remix from short pieces that the server makes just in time.
//
// Pieces lie end to end on the audio clock, and pass through a voice. When the sound must change, a new voice takes up the
// same place and the two are cross-faded, so playing never stops.

import { complain, get } from "./api.js";
import { clamp, element } from "./dom.js";
import { gains, set, state, watch } from "./store.js";

/** @import { Session } from "./types.js" */

/** Seconds: of a piece, of what is queued, of the notice that the audio thread needs, and of a fade. */
const PIECE = 0.4;
const QUEUED = 0.8;
const NOTICE = 0.03;
const FADE = 0.01;

/** @type {AudioContext | null} */
let audio = null;
/** @type {Run | null} */
let run = null;

/** An unbroken stretch of playing. Its steps count samples from its beginning, through any loops. */
class Run {
  /** The audio clock's seconds at step 0, once there is sound. @type {number | null} */
  origin = null;
  /** @type {GainNode | null} */
  voice = null;
  isStale = true;
  wake = () => {};

  /**
   * @param {AudioContext} context
   * @param {Session} session
   * @param {number} seconds
   */
  constructor(context, { rate, samples }, seconds) {
    this.context = context;
    this.rate = rate;
    this.loops = state.isLooping;
    const [first, end] = state.selection?.time.map((time) => Math.round(time * rate)) ?? [0, samples];
    this.first = clamp(first, 0, samples - 1);
    this.end = clamp(end, this.first + 1, samples);
    const start = Math.round(seconds * rate);
    this.start = start >= this.first && start < this.end ? start : this.first;
  }

  /** @param {number} step */
  sampleAt(step) {
    const sample = this.start + Math.max(0, step);
    return this.loops ? this.first + ((sample - this.first) % (this.end - this.first)) : Math.min(sample, this.end);
  }

  /** The step that the audio clock will be at after so many seconds. */
  stepAfter(seconds = 0) {
    return this.origin === null
      ? 0
      : Math.max(0, Math.round((this.context.currentTime + seconds - this.origin) * this.rate));
  }

  async play() {
    let step = 0;
    while (run === this) {
      const isNew = this.isStale;
      if (isNew) [step, this.isStale] = [this.stepAfter(NOTICE), false];
      const from = this.sampleAt(step);
      if (this.sampleAt(this.stepAfter()) === this.end)
        return set({ isPlaying: false, cursor: this.first / this.rate });
      if (from === this.end || step > this.stepAfter(QUEUED) + (this.origin === null ? 1 : 0)) {
        await new Promise((resolve) => setTimeout((this.wake = () => resolve(null)), 50));
        continue;
      }
      const heard = `${state.session?.revision} ${state.session?.work.stage}`;
      const piece = await this.fetch(from, Math.min(this.end, from + Math.round(PIECE * this.rate)));
      if (run !== this) return;
      step = this.queue(piece, step, isNew);
      element("play").dataset.heard = heard;
    }
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  async fetch(from, to) {
    const samples = new Float32Array(
      await (await get("sound", { from, to, gains: state.isBefore ? "" : gains() })).arrayBuffer(),
    );
    const [length, edge] = [to - from, Math.ceil(0.003 * this.rate)];
    const piece = this.context.createBuffer(samples.length / length, length, this.rate);
    for (let channel = 0; channel < piece.numberOfChannels; channel++) {
      const own = samples.subarray(channel * length, (channel + 1) * length);
      // The ends of a selection would click.
      for (let n = 0; n < Math.min(edge, length); n++) {
        if (from === this.first) own[n] *= n / edge;
        if (to === this.end) own[length - 1 - n] *= n / edge;
      }
      piece.copyToChannel(own, channel);
    }
    return piece;
  }

  /**
   * Plays a piece at its step, and returns the next step. One that is late loses its start, so that time is kept.
   * @param {AudioBuffer} piece
   * @param {number} step
   * @param {boolean} isNew
   */
  queue(piece, step, isNew) {
    this.origin ??= Math.round((this.context.currentTime + NOTICE) * this.rate) / this.rate;
    const begin = Math.max(step, this.stepAfter(NOTICE / 2));
    if (begin >= step + piece.length) {
      this.isStale ||= isNew;
      return begin;
    }
    const time = this.origin + begin / this.rate;
    if (isNew || !this.voice) {
      this.silence(time);
      this.voice = voiceAt(this.context, time);
    }
    const source = new AudioBufferSourceNode(this.context, { buffer: piece });
    source.connect(this.voice);
    source.start(time, (begin - step) / this.rate);
    return step + piece.length;
  }

  silence(time = this.context.currentTime) {
    const { voice } = this;
    voice?.gain.setTargetAtTime(0, time, FADE);
    setTimeout(() => voice?.disconnect(), 500);
  }
}

/**
 * A way to the speakers that fades in at a time, and passes only the selection's frequencies.
 * @param {AudioContext} context
 * @param {number} time
 */
function voiceAt(context, time) {
  const voice = new GainNode(context, { gain: 0 });
  voice.gain.setTargetAtTime(1, time, FADE);
  const [low, high] = state.selection?.frequency ?? [0, Infinity];
  /** @type {AudioNode} */
  let last = voice;
  // The resonances of an eighth-order Butterworth filter, in decibels.
  for (const Q of [-5.85, -4.42, -0.92, 8.17]) {
    if (low > 0) last = last.connect(new BiquadFilterNode(context, { type: "highpass", frequency: low, Q }));
    if (high < 0.49 * context.sampleRate)
      last = last.connect(new BiquadFilterNode(context, { type: "lowpass", frequency: high, Q }));
  }
  last.connect(context.destination);
  return voice;
}

/** The seconds that are playing, or at which playing would begin. */
export const position = () => (run ? run.sampleAt(run.stepAfter()) / run.rate : state.cursor);

/**
 * @param {Session} session
 * @param {number} seconds
 */
async function restart(session, seconds) {
  run?.silence();
  run = null;
  if (!state.isPlaying) return;
  try {
    // At the recording's own rate, pieces join without a seam.
    if (audio?.sampleRate !== session.rate) {
      void audio?.close();
      audio = null;
      audio = new AudioContext({ sampleRate: session.rate });
    }
    void audio.resume();
    run = new Run(audio, session, seconds);
    await run.play();
  } catch (error) {
    complain(error);
    set({ isPlaying: false, cursor: position() });
  }
}

export const togglePlaying = () => set({ isPlaying: !state.isPlaying, cursor: position() });

export function startPlayer() {
  let sound = "";
  watch(["isPlaying", "cursor"], (session) => restart(session, state.cursor));
  watch(["isLooping", "selection"], (session) => restart(session, position()));
  watch(["session", "solos", "isBefore"], ({ work }) => {
    const wanted = state.isBefore ? "" : `${work.results} ${gains()}`;
    if (run && wanted !== sound) {
      run.isStale = true;
      run.wake();
    }
    sound = wanted;
  });
}
