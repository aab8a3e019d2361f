//! Finds the notes of a recording.

mod combs;
mod components;
mod harmonic;
mod known;
mod sections;
mod segment;
mod stems;

use ndarray::Array2;

use self::known::Spectra;
pub use self::stems::{Stem, stems, stems_into};
use super::matrix::{IcaRule, check_components};
use crate::signal::Excerpt;
use crate::{Audio, Context, Error, Input, Result, Stft, WindowShape};

/// It tells the lowest notes apart. Frames are an eighth of it apart.
const WINDOW_MS: f64 = 128.0;
const HIGHEST_HZ: f64 = 8000.0;
/// The keys of a piano.
const PITCHES: std::ops::RangeInclusive<u8> = 21..=108;

/// One note.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Note {
    /// When it begins, in seconds.
    pub onset: f64,
    /// When it ends, in seconds.
    pub offset: f64,
    /// The MIDI number: 60 is middle C.
    pub pitch: u8,
    /// From 1 to 127. Among notes that were found, the loudest has 127, and half of that is 12 dB weaker.
    pub velocity: u8,
}

impl Note {
    /// The name of a MIDI number, such as `C4` for 60 or `F#2` for 42.
    pub fn name(pitch: u8) -> String {
        let names = ["C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"];
        format!("{}{}", names[usize::from(pitch % 12)], i32::from(pitch / 12) - 1)
    }

    /// The frequency of a MIDI number, with A4 at 440 Hz.
    pub fn hertz(pitch: f64) -> f64 {
        440.0 * ((pitch - 69.0) / 12.0).exp2()
    }
}

/// How to find notes. The default needs no tuning.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct NoteOptions<'a> {
    /// The algorithm.
    pub method: NoteMethod,
    /// The number of components of a method that finds them blindly. Default: as many as hold 98% of the energy.
    pub components: Option<usize>,
    /// What the notes sound like, if that is known.
    pub known: Option<Known<'a>>,
}

/// A way to factorise the spectrogram into notes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoteMethod {
    /// NMF with a harmonic basis for every key, which adapts to the recording.
    #[default]
    Nmf,
    /// NMF with no knowledge of pitch, from the nonnegative-ICA start. Known notes are its fixed bases.
    PlainNmf,
    /// Independent components. It cannot use known notes.
    Ica(IcaRule),
    /// Principal components, or the least-squares projection on known notes.
    Pca,
}

/// Where to learn the sound of each note from.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Known<'a> {
    /// A recording of the instrument playing its notes one by one, in any order.
    Scale(&'a Audio),
    /// The notes of the recording itself, or of a part of it, at the times when they are played.
    Score(&'a [Note]),
}

/// The result of [`notes`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Transcription {
    /// By onset, then by pitch.
    pub notes: Vec<Note>,
    /// How far the recording is tuned above A = 440 Hz, from -50 to 50 cents.
    pub tuning: f64,
}

impl NoteOptions<'_> {
    /// Fails if the settings do not go together. [`notes`] checks this too; call it to fail before reading any audio.
    pub fn check(&self) -> Result<()> {
        match (self.method, self.components, self.known) {
            (NoteMethod::Ica(_), _, Some(_)) => {
                Err(Error::Settings("ICA finds its own spectra, so it cannot use known notes"))
            }
            (NoteMethod::Nmf, Some(_), _) => Err(Error::Settings(
                "the default method has a basis for every key, so it takes no number of components",
            )),
            (_, Some(_), Some(_)) => Err(Error::Settings("known notes set the number of components")),
            (_, components, _) => components.map_or(Ok(()), check_components),
        }
    }
}

/// Finds the pitch, time and loudness of each note. Several may sound at once. With the default method, the memory does
/// not grow with the recording's length.
///
/// ```
/// use unbraid::{Audio, Context, Note, NoteOptions};
///
/// let tone = |pitch: f64, n: u32| (std::f64::consts::TAU * Note::hertz(pitch) * f64::from(n) / 8000.0).sin() as f32;
/// let tune = (0..16_000).map(|n| tone(if n < 8000 { 60.0 } else { 67.0 }, n));
/// let audio = Audio::from_channels(vec![tune.collect()], 8000)?;
///
/// let found = unbraid::notes(&audio, &NoteOptions::default(), &Context::default())?;
/// assert_eq!(found.notes.iter().map(|note| Note::name(note.pitch)).collect::<Vec<_>>(), ["C4", "G4"]);
/// # Ok::<(), unbraid::Error>(())
/// ```
pub fn notes(input: &dyn Input, options: &NoteOptions, context: &Context) -> Result<Transcription> {
    let shape = input.shape();
    options.check()?;
    shape.check()?;
    context.install(|| {
        if options.method == NoteMethod::Nmf && shape.seconds() > sections::LONGEST {
            return sections::notes(input, options.known, context);
        }
        super::check_memory(shape, 12.0 + 12.0 * shape.channels as f64)?;
        let heard = Heard::new(&input.read_all()?)?;
        let known = options.known.map(|known| Spectra::learn(known, &heard, context)).transpose()?;
        let envelopes = match options.method {
            NoteMethod::Nmf => harmonic::Model::new(&heard, known.as_ref())?.envelopes(&heard.excerpt, context)?,
            _ => components::envelopes(&heard, options, known.as_ref(), context)?,
        };
        Ok(heard.transcription(segment::find(&envelopes, 0.0), shape.seconds()))
    })
}

/// How strongly each pitch sounds: a row of frames for each.
struct Envelopes {
    pitches: Vec<u8>,
    /// Magnitudes raised to [`segment::COMPRESSION`].
    levels: Array2<f32>,
    /// The same from a short window, where a repeated note shows as a dip.
    attacks: Option<Array2<f32>>,
    /// For each frame, the level that is not a note's.
    noise: Vec<f32>,
    /// The share of the strongest notes above which a pitch sounds. It depends on how clean the levels are.
    threshold: f32,
}

/// A recording, and how it is analysed.
struct Heard {
    excerpt: Excerpt,
    rate: u32,
    stft: Stft,
    /// The bins that count.
    bins: usize,
    /// In semitones.
    tuning: f64,
}

impl Heard {
    fn new(audio: &Audio) -> Result<Self> {
        let (size, rate) = (Stft::fast_size(WINDOW_MS, audio.rate()), audio.rate());
        let stft = Stft::new(size, size / 8, WindowShape::Hann)?;
        let bins = stft.bins_up_to(HIGHEST_HZ, rate);
        let mut heard = Self { excerpt: Excerpt::whole(audio).ok_or(Error::Silent)?, rate, stft, bins, tuning: 0.0 };
        heard.tuning = combs::tuning(&heard.survey(), heard.spacing());
        Ok(heard)
    }

    fn transcription(&self, found: Vec<segment::Found>, seconds: f64) -> Transcription {
        Transcription { notes: segment::notes(found, self.step(), seconds), tuning: 100.0 * self.tuning }
    }

    fn frames(&self) -> usize {
        self.stft.frames(self.excerpt.len())
    }

    /// Seconds from one frame to the next.
    fn step(&self) -> f64 {
        self.stft.hop() as f64 / f64::from(self.rate)
    }

    /// Hertz from one bin to the next.
    fn spacing(&self) -> f64 {
        self.stft.spacing(self.rate)
    }

    fn magnitudes(&self) -> Array2<f32> {
        self.excerpt.magnitudes(&self.stft, self.bins)
    }

    /// The magnitudes of up to a thousand frames from all over the recording.
    fn survey(&self) -> Array2<f32> {
        let frames: Vec<usize> = (0..self.frames()).step_by(self.frames().div_ceil(1000).max(4)).collect();
        self.excerpt.magnitudes_at(&self.stft, self.bins, &frames)
    }

    /// The keys whose fundamental lies within the bins.
    fn pitches(&self) -> Vec<u8> {
        PITCHES.filter(|&pitch| Note::hertz(f64::from(pitch) + 1.0) < self.spacing() * (self.bins - 1) as f64).collect()
    }
}
