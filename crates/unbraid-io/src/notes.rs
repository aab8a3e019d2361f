//! Notes as CSV and as MIDI files.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use midly::{Format, Header, MetaMessage, MidiMessage, Smf, Timing, TrackEvent, TrackEventKind};
use unbraid::Note;

use crate::{Problem, Result};

/// MIDI's default tempo, in microseconds for a beat: 120 beats a minute.
const TEMPO: u32 = 500_000;
const TICKS_IN_A_BEAT: u16 = 480;
/// General MIDI's channel 10, whose keys are drums and not pitches.
const DRUMS: u8 = 9;

/// The lines `onset,offset,pitch,velocity`, with times in seconds.
pub fn notes_csv(notes: &[Note]) -> String {
    let mut text = "onset,offset,pitch,velocity\n".to_owned();
    for Note { onset, offset, pitch, velocity } in notes {
        let _ = writeln!(text, "{onset:.3},{offset:.3},{pitch},{velocity}");
    }
    text
}

/// A MIDI file of one track at 120 beats a minute, in which the notes keep their times in seconds.
pub fn notes_midi(notes: &[Note]) -> Vec<u8> {
    let tick = |seconds: f64| (seconds * 1e6 / f64::from(TEMPO) * f64::from(TICKS_IN_A_BEAT)).round() as u32;
    let mut events = Vec::new();
    for note in notes {
        let (key, vel) = (note.pitch.min(127).into(), note.velocity.clamp(1, 127).into());
        events.push((tick(note.onset), MidiMessage::NoteOn { key, vel }));
        events.push((
            tick(note.offset).max(tick(note.onset).saturating_add(1)),
            MidiMessage::NoteOff { key, vel: 64.into() },
        ));
    }
    // A key that is struck again must be let go first.
    events.sort_by_key(|(tick, message)| (*tick, matches!(message, MidiMessage::NoteOn { .. })));
    let meta = |message| TrackEvent { delta: 0.into(), kind: TrackEventKind::Meta(message) };
    let (mut track, mut last) = (vec![meta(MetaMessage::Tempo(TEMPO.into()))], 0);
    for (tick, message) in events {
        let delta = tick - std::mem::replace(&mut last, tick);
        track.push(TrackEvent { delta: delta.into(), kind: TrackEventKind::Midi { channel: 0.into(), message } });
    }
    track.push(meta(MetaMessage::EndOfTrack));
    let (header, mut bytes) = (Header::new(Format::SingleTrack, Timing::Metrical(TICKS_IN_A_BEAT.into())), Vec::new());
    Smf { header, tracks: vec![track] }.write_std(&mut bytes).expect("memory takes any bytes");
    bytes
}

/// The notes of all tracks of a MIDI file, without its drums, by onset. The sustain pedal lengthens them.
pub fn read_midi(path: &Path) -> Result<Vec<Note>> {
    crate::bytes(path).and_then(|bytes| parse(&bytes)).map_err(|problem| problem.at(path))
}

fn parse(bytes: &[u8]) -> std::result::Result<Vec<Note>, Problem> {
    if !(bytes.starts_with(b"MThd") || bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"RMID")) {
        return Err(Problem::NotMidi);
    }
    // This frame rate, -128, makes midly overflow.
    if bytes.windows(13).any(|header| header.starts_with(b"MThd") && header[12] == 0x80) {
        return Err(Problem::Damaged("its timing is invalid".to_owned()));
    }
    let file = Smf::parse(bytes).map_err(|error| Problem::Damaged(error.to_string()))?;
    let (mut events, mut tick) = (Vec::new(), 0u64);
    for track in &file.tracks {
        if file.header.format != Format::Sequential {
            tick = 0;
        }
        for event in track {
            tick += u64::from(event.delta.as_int());
            events.push((tick, event.kind));
        }
    }
    events.sort_by_key(|&(tick, _)| tick);

    let (mut keyboard, mut tempo, mut last) = (Keyboard::default(), TEMPO, 0);
    for (tick, event) in events {
        keyboard.now += (tick - std::mem::replace(&mut last, tick)) as f64
            * match file.header.timing {
                Timing::Metrical(ticks) => f64::from(tempo) / 1e6 / f64::from(ticks.as_int().max(1)),
                Timing::Timecode(rate, ticks) => 1.0 / (f64::from(rate.as_f32()) * f64::from(ticks.max(1))),
            };
        match event {
            TrackEventKind::Meta(MetaMessage::Tempo(new)) => tempo = new.as_int(),
            TrackEventKind::Midi { channel, message } if channel != DRUMS => keyboard.play(channel.as_int(), message),
            _ => {}
        }
    }
    keyboard.release(|_, _| true);
    keyboard.notes.retain(|note| note.offset > note.onset);
    Ok(keyboard.notes)
}

#[derive(Default)]
struct Keyboard {
    now: f64,
    notes: Vec<Note>,
    /// For each channel and key that sounds: its note, and how many fingers are on it.
    sounding: HashMap<(u8, u8), (usize, u32)>,
    pedals: [bool; 16],
}

impl Keyboard {
    fn play(&mut self, channel: u8, message: MidiMessage) {
        match message {
            MidiMessage::NoteOn { key, vel } if vel > 0 => {
                let (place, now) = ((channel, key.as_int()), self.now);
                // Some programs strike a key again before they let it go.
                let fingers = self.sounding.get(&place).map_or(0, |&(_, fingers)| fingers);
                self.release(|other, _| other == place);
                self.sounding.insert(place, (self.notes.len(), fingers + 1));
                self.notes.push(Note { onset: now, offset: now, pitch: key.as_int(), velocity: vel.as_int() });
            }
            MidiMessage::NoteOn { key, .. } | MidiMessage::NoteOff { key, .. } => {
                self.sounding
                    .entry((channel, key.as_int()))
                    .and_modify(|(_, fingers)| *fingers = fingers.saturating_sub(1));
            }
            MidiMessage::Controller { controller, value } if controller == 64 => {
                self.pedals[usize::from(channel)] = value >= 64
            }
            _ => {}
        }
        if !self.pedals[usize::from(channel)] {
            self.release(|(other, _), fingers| other == channel && fingers == 0);
        }
    }

    fn release(&mut self, chosen: impl Fn((u8, u8), u32) -> bool) {
        for (_, (note, _)) in self.sounding.extract_if(|&place, &mut (_, fingers)| chosen(place, fingers)) {
            self.notes[note].offset = self.now;
        }
    }
}
