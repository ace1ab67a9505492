"""Piper and Whisper behind OpenAI's audio API. Arguments: port, and the models' folder."""

import io
import sys
import wave
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import soxr
import uvicorn
from fastapi import FastAPI, Response, UploadFile
from faster_whisper import WhisperModel
from piper import PiperVoice, SynthesisConfig

RATE = 24_000
WHISPER_RATE = 16_000
# Pipecat accepts only OpenAI's names for voices.
VOICES = {"onyx": "john", "nova": "ljspeech"}
# Otherwise Piper says a line differently each time, and Whisper mishears some of them.
STEADY = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)


class Speech:
    def __init__(self, models: Path) -> None:
        self.voices = {
            alias: PiperVoice.load(
                models / f"piper/en/en_US/{name}/medium/en_US-{name}-medium.onnx"
            )
            for alias, name in VOICES.items()
        }
        self.whisper = WhisperModel(
            str(models / "whisper"), device="cpu", compute_type="int8", cpu_threads=1, num_workers=2
        )

    def speak(self, request: dict[str, Any]) -> Response:
        voice = self.voices[request["voice"]]
        sentences = [
            chunk.audio_int16_array for chunk in voice.synthesize(request["input"], STEADY)
        ]
        samples = np.concatenate([np.zeros(1, np.int16), *sentences])
        pcm = soxr.resample(samples, voice.config.sample_rate, RATE).tobytes()
        if request["response_format"] == "pcm":
            return Response(pcm, media_type="audio/pcm")
        file = io.BytesIO()
        with wave.open(file, "wb") as wav:
            wav.setparams((1, 2, RATE, 0, "NONE", ""))
            wav.writeframes(pcm)
        return Response(file.getvalue(), media_type="audio/wav")

    def listen(self, file: UploadFile) -> dict[str, str]:
        # faster-whisper's own decoder does not work with current PyAV.
        with wave.open(file.file, "rb") as wav:
            samples = np.frombuffer(wav.readframes(wav.getnframes()), "<i2").astype(np.float32)
            audio = soxr.resample(samples / 32768, wav.getframerate(), WHISPER_RATE)
        segments, _ = self.whisper.transcribe(
            audio, language="en", beam_size=1, temperature=0, without_timestamps=True
        )
        return {"text": "".join(segment.text for segment in segments).strip()}


if __name__ == "__main__":
    onnxruntime.disable_telemetry_events()
    speech, app = Speech(Path(sys.argv[2])), FastAPI()
    app.add_api_route("/v1/audio/speech", speech.speak, methods=["POST"])
    app.add_api_route("/v1/audio/transcriptions", speech.listen, methods=["POST"])
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
