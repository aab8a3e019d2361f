#!/usr/bin/env bash
# Remakes these files with ffmpeg: 1201 samples of the sweep in ../files.rs, in each format.
set -euo pipefail
cd "$(dirname "$0")"
save() {
  local sweep='' channel
  for ((channel = 0; channel < $1; channel++)); do sweep+="${sweep:+|}0.5*sin(1e-4*n*n+$channel)*sin(PI*n/1201)"; done
  ffmpeg -v error -y -f lavfi -i "aevalsrc=$sweep:s=44100,atrim=end_sample=1201" "${@:3}" "$2"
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
save 2 lossy.m4a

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
