#!/usr/bin/env python3
"""Writes reference.json: the frame features as SciPy and librosa compute them.

pip install librosa scipy && ./reference.py
"""

import json
from itertools import combinations
from pathlib import Path
from typing import Any

import librosa
import numpy as np
from scipy import signal, stats
from scipy.spatial.transform import Rotation

FRAME_S = 0.2
FRAMES = 3
FIELD_HZ = 100
ENTROPY_BANDS = 32


def wave(rate: int, offset: float, hertz: float, seed: int) -> Any:
    """A rising tone with an overtone and noise. features.rs makes the same."""
    noise = []
    for _ in range(round(FRAMES * FRAME_S * rate)):
        seed = (seed * 1664525 + 1013904223) % 2**32
        noise.append(seed / 2**32 - 0.5)
    seconds = np.arange(len(noise)) / rate
    phase = 2 * np.pi * hertz * seconds * (1 + seconds / 10)
    return offset + 0.3 * np.sin(phase) + 0.1 * np.cos(2 * phase) + 0.05 * np.array(noise)


def cut(samples: Any, window: int) -> Any:
    return signal.savgol_filter(samples, window, 3, mode="nearest").reshape(FRAMES, -1)


def spectrum(frame: Any, rate: int) -> tuple[Any, Any]:
    size = 1 << (len(frame) - 1).bit_length()
    hertz, power = signal.periodogram(frame, rate, "hann", size, return_onesided=False)
    return np.abs(hertz[: size // 2 + 1]), 2 * power[: size // 2 + 1]


def shared(frame: Any, rate: int) -> dict[str, float]:
    hertz, density = spectrum(frame, rate)
    power = density[(hertz > 0) & (hertz <= 8000)] * hertz[1]
    bands = min(ENTROPY_BANDS, len(power))

    def crossings(level: float) -> float:
        return float(librosa.zero_crossings(frame - level, threshold=0, pad=False).sum() / FRAME_S)

    return {
        "interquartile_range": stats.iqr(frame),
        "zero_crossings_hz": crossings(0),
        "mean_crossings_hz": crossings(frame.mean()),
        "skewness": stats.skew(frame),
        "kurtosis": stats.kurtosis(frame, fisher=False),
        "energy_db": 10 * np.log10(power.sum()),
        "entropy": stats.entropy(np.add.reduceat(power, np.arange(bands) * len(power) // bands), base=2),
    }


def sound_row(frame: Any, rate: int) -> dict[str, float]:
    hertz, density = spectrum(frame, rate)
    bank = librosa.filters.mel(sr=rate, n_fft=2 * len(hertz) - 2, n_mels=64, fmax=8000)
    bands = librosa.power_to_db(bank @ (density * hertz[1]), amin=1e-16, top_db=None)
    cepstrum = librosa.feature.mfcc(S=bands[:, None], n_mfcc=20)[:, 0]
    basics = {
        "mean": frame.mean(),
        "median": np.median(frame),
        "deviation": frame.std(),
        "variance": frame.var(),
    }
    return basics | shared(frame, rate) | {f"mfcc_{order}": value for order, value in enumerate(cepstrum)}


def field_row(axes: dict[str, Any]) -> dict[str, float]:
    row = {f"{a}{b}_correlation": stats.pearsonr(axes[a], axes[b])[0] for a, b in combinations(axes, 2)}
    for axis, frame in axes.items():
        trend = {
            "velocity": stats.linregress(np.arange(len(frame)) / FIELD_HZ, frame).slope,
            "mean_derivative": np.diff(frame).mean() * FIELD_HZ,
        }
        row |= {f"{axis}_{name}": value for name, value in (trend | shared(frame, FIELD_HZ)).items()}
    return row


def main() -> None:
    tables = {
        f"sound_{rate}": [sound_row(frame, rate) for frame in cut(wave(rate, 0.02, 440, 1), window)]
        for rate, window in [(16000, 5), (44100, 7)]
    }
    waves = [wave(FIELD_HZ, *shape) for shape in [(0.1, 7, 2), (38, 3, 3), (-51, 11, 4)]]
    frames = zip(*(cut(axis, 7) for axis in waves), strict=True)
    tables["field"] = [field_row(dict(zip("xyz", frame, strict=True))) for frame in frames]
    turned = Rotation.from_quat([0.1, -0.5, 0.5, 0.7]).apply([10, 38, -51])
    tables["turned"] = [dict(zip("xyz", turned, strict=True))]

    def columns(rows: list[dict[str, float]]) -> str:
        values = {name: [float(f"{row[name]:.7g}") for row in rows] for name in rows[0]}
        return ",\n".join(f'    "{name}": {json.dumps(column)}' for name, column in values.items())

    text = ",\n".join(f'  "{name}": {{\n{columns(rows)}\n  }}' for name, rows in tables.items())
    Path(__file__).with_suffix(".json").write_text(f"{{\n{text}\n}}\n")


if __name__ == "__main__":
    main()
