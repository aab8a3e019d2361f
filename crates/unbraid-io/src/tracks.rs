//! A job's audio outputs while they are written.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;

use unbraid::ndarray::ArrayView2;
use unbraid::{Context, Shape, Sink};
use waveadapter::{SampleFormat, WavWriter};

use crate::encode::{self, Format};
use crate::outputs::Part;
use crate::{AudioFile, Outputs, Problem, Result, Span, Stamp};

/// Takes a job's outputs into hidden files of 32-bit floats. Their names and their gain are settled once all are
/// complete.
pub struct Tracks {
    folder: PathBuf,
    format: Format,
    stamps: Vec<Option<Stamp>>,
    open: Vec<(WavWriter<BufWriter<File>>, Track)>,
    interleaved: Vec<[u8; 4]>,
}

/// One complete output, for [`Outputs::add_tracks`].
pub struct Track {
    pub(crate) part: Part,
    pub(crate) stamp: Option<Stamp>,
    pub(crate) peak: f32,
    energy: f64,
    shape: Shape,
    written: usize,
}

impl Tracks {
    /// Outputs that will be added to these, in this format. Each takes the time stamp at its own place, or else the
    /// last one.
    pub fn new(outputs: &Outputs, format: Format, stamps: Vec<Option<Stamp>>) -> Self {
        Self { folder: outputs.folder().to_owned(), format, stamps, open: Vec::new(), interleaved: Vec::new() }
    }

    /// The outputs, in the job's order.
    pub fn close(self) -> Result<Vec<Track>> {
        let close =
            |(writer, track)| encode::close_wav(writer).map(|()| track).map_err(|problem| problem.at(&self.folder));
        self.open.into_iter().map(close).collect()
    }

    fn begin(&mut self, shape: Shape) -> std::result::Result<(), Problem> {
        self.format.check(shape)?;
        let to_come = self.open.iter().map(|(_, track)| (track.shape, track.written)).chain([(shape, 0)]);
        let bytes = |(shape, written): (Shape, usize)| {
            (shape.channels * (4 * (shape.samples - written) + self.format.further_bytes() * shape.samples)) as u64
        };
        let (needed, free) = (to_come.map(bytes).sum(), fs4::available_space(&self.folder)?);
        if needed > free {
            return Err(Problem::NoSpace { needed, free });
        }
        let stamp = self.stamps.get(self.open.len()).or(self.stamps.last()).cloned().flatten();
        let part = Part::new(&self.folder)?;
        let writer = encode::open_wav(&part, shape, SampleFormat::F32, stamp.as_ref())?;
        self.open.push((writer, Track { part, stamp, peak: 0.0, energy: 0.0, shape, written: 0 }));
        Ok(())
    }
}

impl Sink for Tracks {
    fn open(&mut self, shape: Shape) -> unbraid::Result<()> {
        Ok(self.begin(shape).map_err(|problem| problem.at(&self.folder))?)
    }

    fn write(&mut self, output: usize, samples: ArrayView2<f32>) -> unbraid::Result<()> {
        let (writer, track) = &mut self.open[output];
        for block in samples.axis_chunks_iter(unbraid::ndarray::Axis(1), encode::BLOCK) {
            track.peak = encode::peak(block, track.peak);
            track.energy += block.rows().into_iter().map(|row| f64::from(row.dot(&row))).sum::<f64>();
            encode::interleave(block, &mut self.interleaved, f32::to_le_bytes);
            let written = writer.write_raw_interleaved(self.interleaved.as_flattened());
            written.map_err(|error| Problem::from(error).at(&self.folder))?;
        }
        track.written += samples.ncols();
        Ok(())
    }
}

impl Track {
    /// The root mean square of all samples in decibels, where a constant 1 is 0 dB. Silence gives -300.
    pub fn level(&self) -> f64 {
        10.0 * (self.energy / (self.shape.channels * self.shape.samples) as f64).max(1e-30).log10()
    }

    /// Opens it for reading.
    pub fn open(&self) -> Result<AudioFile> {
        AudioFile::open(self.part.path(), Span::default(), &Context::default())
    }
}
