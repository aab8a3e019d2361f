#!/usr/bin/env bash
# Remakes these files with ffmpeg, which must be new enough to store AAC's delay in Matroska (9.0 is):
# 1201 samples of the sweep in ../files/reading.rs, in each format.
set -euo pipefail
cd "$(dirname "$0")"
rate=44100
save() {
  local sweep='' channel
  for ((channel = 0; channel < $1; channel++)); do sweep+="${sweep:+|}0.5*sin(1e-4*n*n+$channel)*sin(PI*n/1201)"; done
  ffmpeg -v error -y -f lavfi -i "aevalsrc=$sweep:s=$rate,atrim=end_sample=1201" "${@:3}" "$2"
}
save 2 u8.wav -c:a pcm_u8
save 2 i16.wav -c:a pcm_s16le
save 3 broadcast.wav -c:a pcm_s24le -write_bext 1
save 1 i32.wav -c:a pcm_s32le
save 1 a-law.wav -c:a pcm_alaw
save 1 mu-law.wav -c:a pcm_mulaw
save 1 f64.wav -c:a pcm_f64le
save 2 rf64.wav -c:a pcm_f32le -rf64 always
save 2 - -f wav > piped.wav
save 2 i16.flac -sample_fmt s16 -frame_size 128 -metadata_header_padding 0
save 8 i24.flac -metadata_header_padding 0
save 3 stamped.wav -write_bext 1 -metadata time_reference=158760000 -metadata description=take
save 1 adpcm.wav -c:a adpcm_ima_wav
save 2 i24.aiff -c:a pcm_s24be
save 2 i16.caf -c:a pcm_s16le
save 2 alac.m4a -c:a alac -sample_fmt s16p
save 2 flac.mkv -c:a flac -sample_fmt s16
save 2 aac.m4a -b:a 256k
save 2 film.mp4 -f lavfi -i color=s=16x16:d=0.1 -c:v mpeg4 -b:a 256k
save 2 lossy.mp3 -b:a 256k
save 2 vorbis.ogg -c:a libvorbis -q:a 9
rate=48000
save 2 stereo.opus -c:a libopus -b:a 256k
save 6 surround.opus -c:a libopus -b:a 768k
save 2 opus.mp4 -c:a libopus -b:a 256k -strict -2
save 2 opus.webm -c:a libopus -b:a 256k
save 2 aac.mkv -c:a aac -b:a 256k
# What cannot be read.
save 3 surround.ogg -c:a libvorbis
save 2 ac3.mp4 -c:a ac3 -b:a 64k
save 1 i16.w64
ffmpeg -v error -y -f lavfi -i color=s=16x16:d=0.1 -c:v mpeg4 mute.mp4

# Dictionaries of format version 1, as Python's safetensors writes them.
python3 - <<'END'
import json
import numpy as np
from safetensors.numpy import save_file

about = {"unbraid": json.dumps({"format": "dictionary", "version": 1, "rate": 1000, "window_ms": 8, "power": 1})}
bases = np.arange(10).reshape(5, 2) / 8
save_file({"bases": bases.astype(np.float32)}, "version-1.safetensors", about)
save_file({"bases": bases}, "version-1-f64.bin", about)
END
