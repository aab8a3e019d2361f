//! From the envelope of each pitch to a list of notes. Lengths are in frames of 16 ms.

use std::ops::Range;

use super::{Envelopes, Note};

/// Envelopes are magnitudes raised to this power.
pub(super) const COMPRESSION: f32 = 0.7;

/// The least sum of a note's excess over the threshold, which drops what is both short and weak.
const AREA: f32 = 1.3;
/// The least distance between a repeat and either end of its note.
const GAP: usize = 6;
/// The frames on each side that a dip is compared with.
const SIDE: usize = 8;
/// The reference level is at least this multiple of the noise.
const NOISE: f32 = 1.5;
/// The frames on each side whose strongest note counts towards the reference level.
const NEIGHBOURHOOD: usize = 30;

#[derive(Clone)]
pub(super) struct Found {
    pub frames: Range<usize>,
    /// Its pitch's row in the envelopes.
    row: usize,
    pub pitch: u8,
    pub level: f32,
}

/// The notes by onset. `strongest` is the highest level that is known from elsewhere in the recording.
pub(super) fn find(envelopes: &Envelopes, strongest: f32) -> Vec<Found> {
    let reference = reference(envelopes, strongest);
    let mut found = Vec::new();
    for (k, &pitch) in envelopes.pitches.iter().enumerate() {
        let level = envelopes.levels.row(k).to_vec();
        let excess: Vec<f32> =
            level.iter().zip(&reference).map(|(level, reference)| level / reference - envelopes.threshold).collect();
        let attacks = envelopes.attacks.as_ref().map(|attacks| blurred(&attacks.row(k).to_vec(), 0.7));
        let mut start = 0;
        for run in excess.chunk_by(|&a, &b| (a > 0.0) == (b > 0.0)) {
            let whole = start..start + run.len();
            start = whole.end;
            let parts = attacks.as_ref().map_or(vec![whole.clone()], |attacks| repeats(attacks, whole));
            for part in parts.into_iter().filter(|part| excess[part.clone()].iter().sum::<f32>() >= AREA) {
                // The window smears an attack, so the onset is where the note has reached a share of its early level.
                let early = 0.3 * peak(&level[part.start..part.end.min(part.start + 12)]);
                let onset = part.clone().find(|&t| level[t] >= early).unwrap_or(part.start);
                found.push(Found { frames: onset..part.end, row: k, pitch, level: peak(&level[part]) });
            }
        }
    }
    found.sort_by_key(|note| (note.frames.start, note.pitch));
    found.retain(|note| !is_waver(note, envelopes));
    without_partials(&found, envelopes)
}

/// In seconds, and with velocities.
pub(super) fn notes(found: Vec<Found>, step: f64, seconds: f64) -> Vec<Note> {
    let loudest = found.iter().fold(0.0, |loudest: f32, note| loudest.max(note.level));
    let note = |Found { frames, pitch, level, .. }| {
        let velocity = (127.0 * (level / loudest).powf(0.5 / COMPRESSION)).round().max(1.0) as u8;
        Note { onset: frames.start as f64 * step, offset: (frames.end as f64 * step).min(seconds), pitch, velocity }
    };
    found.into_iter().map(note).filter(|note| note.onset < note.offset).collect()
}

/// Whether a note is only the edge of a stronger one's vibrato, a semitone away.
fn is_waver(note: &Found, envelopes: &Envelopes) -> bool {
    let total = |row: usize| envelopes.levels.slice(ndarray::s![row, note.frames.clone()]).sum();
    let mut neighbours = (0..envelopes.pitches.len()).filter(|&row| envelopes.pitches[row].abs_diff(note.pitch) == 1);
    neighbours.any(|row| total(note.row) < 0.6 * total(row))
}

/// A partial that is stronger than the comb expects shows up as a note of its own. It gives itself away by rising and
/// falling exactly with its fundamental, which a second player does not. `found` is sorted by onset.
fn without_partials(found: &[Found], envelopes: &Envelopes) -> Vec<Found> {
    let follows = |upper: &Found, lower: &Found| {
        let span = upper.frames.start.min(lower.frames.start).saturating_sub(4)
            ..(upper.frames.end.max(lower.frames.end) + 4).min(envelopes.levels.ncols());
        let [a, b] = [upper, lower].map(|note| envelopes.levels.slice(ndarray::s![note.row, span.clone()]));
        a.dot(&b) > 0.985 * (a.dot(&a) * b.dot(&b)).sqrt()
    };
    let mut kept = found.to_vec();
    let mut is_partial = vec![false; found.len()];
    for (index, upper) in found.iter().enumerate() {
        let first = found.partition_point(|note| note.frames.start + 4 < upper.frames.start);
        let together = (first..found.len()).take_while(|&other| found[other].frames.start <= upper.frames.start + 4);
        let mut below = together.filter(|&other| [12, 19, 24].contains(&upper.pitch.wrapping_sub(found[other].pitch)));
        if let Some(lower) = below.find(|&other| follows(upper, &found[other])) {
            (is_partial[index], kept[lower].level) = (true, kept[lower].level + upper.level);
        }
    }
    kept.into_iter().zip(is_partial).filter(|(_, is_partial)| !is_partial).map(|(note, _)| note).collect()
}

/// What a note is measured against: between the strongest note within half a second and the strongest of all, so that
/// quiet passages count and pauses do not. In noise it is the noise.
fn reference(envelopes: &Envelopes, top: f32) -> Vec<f32> {
    let strongest = envelopes.levels.fold_axis(ndarray::Axis(0), 0.0, |peak: &f32, &level| peak.max(level)).to_vec();
    let (top, noise) = (peak(&strongest).max(top).max(1e-20), blurred(&envelopes.noise, 4.0));
    let at = |t: usize| {
        let near = peak(&strongest[t.saturating_sub(NEIGHBOURHOOD)..strongest.len().min(t + NEIGHBOURHOOD + 1)]);
        (near * top).sqrt().max(NOISE * noise[t]).max(0.01 * top)
    };
    (0..strongest.len()).map(at).collect()
}

/// Cuts a run of frames where the short window shows a dip and a new attack.
fn repeats(attacks: &[f32], run: Range<usize>) -> Vec<Range<usize>> {
    let (mut parts, mut start) = (Vec::new(), run.start);
    for t in run.start + GAP..run.end.saturating_sub(GAP) {
        let dip = attacks[t];
        if t >= start + GAP && dip <= attacks[t - 1] && dip < attacks[t + 1] {
            let before = peak(&attacks[start.max(t.saturating_sub(SIDE))..t]);
            let after = peak(&attacks[t..attacks.len().min(t + SIDE)]);
            if dip < 0.6 * after && dip < 0.75 * before && after > 0.5 * before {
                parts.push(std::mem::replace(&mut start, t)..t);
            }
        }
    }
    parts.push(start..run.end);
    parts
}

fn peak(values: &[f32]) -> f32 {
    values.iter().copied().fold(0.0, f32::max)
}

/// Gaussian smoothing with this standard deviation. Near the ends it is the weighted mean of what there is.
pub(super) fn blurred(values: &[f32], width: f64) -> Vec<f32> {
    let reach = (3.0 * width).ceil() as usize;
    let weights: Vec<f32> =
        (0..=reach).map(|distance| (-0.5 * (distance as f64 / width).powi(2)).exp() as f32).collect();
    let at = |centre: usize| {
        let near = (centre.saturating_sub(reach)..values.len().min(centre + reach + 1))
            .map(|i| (values[i], weights[i.abs_diff(centre)]));
        let (sum, weight) =
            near.fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + value * weight, total + weight));
        sum / weight
    };
    (0..values.len()).map(at).collect()
}
