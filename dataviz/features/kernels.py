"""The compiled loops of the feature functions. Importing this module imports numba."""

from functools import partial

import numpy as np

from dataviz.core.compiling import jit

_jit = partial(jit, fastmath=True)


@_jit
def gammatone_energies(
    samples: np.ndarray, poles: np.ndarray, gains: np.ndarray, step: int
) -> np.ndarray:
    """Return each of 64 channels' energy in each `step` samples.

    Four complex one-pole stages a, b, c, d give k³·pole^k as 6d - 6c + b. All 64 channels sit in
    one flat array, which lets the compiler see that its rows do not overlap.
    """
    out = np.empty((len(samples) // step, 64), np.float32)
    s = np.zeros(13 * 64, np.float32)
    for i in range(64):
        weight = gains[i] * poles[i]
        s[512 + i], s[576 + i] = poles[i].real, poles[i].imag
        s[640 + i], s[704 + i] = weight.real, weight.imag
    six = np.float32(6)
    for block in range(len(out)):
        s[768:] = 0
        for at in range(block * step, (block + 1) * step, 4):
            x = (samples[at], samples[at + 1], samples[at + 2], samples[at + 3])
            for i in range(64):
                ar, ai, br, bi = s[i], s[64 + i], s[128 + i], s[192 + i]
                cr, ci, dr, di = s[256 + i], s[320 + i], s[384 + i], s[448 + i]
                pr, pi, energy = s[512 + i], s[576 + i], s[768 + i]
                for k in range(4):  # several samples for each trip to memory
                    ar, ai = x[k] + pr * ar - pi * ai, pr * ai + pi * ar
                    br, bi = ar + pr * br - pi * bi, ai + pr * bi + pi * br
                    cr, ci = br + pr * cr - pi * ci, bi + pr * ci + pi * cr
                    dr, di = cr + pr * dr - pi * di, ci + pr * di + pi * dr
                    y = s[640 + i] * (six * (dr - cr) + br) - s[704 + i] * (six * (di - ci) + bi)
                    energy += y * y
                s[i], s[64 + i], s[128 + i], s[192 + i] = ar, ai, br, bi
                s[256 + i], s[320 + i], s[384 + i], s[448 + i] = cr, ci, dr, di
                s[768 + i] = energy
        out[block] = s[768:]
    return out


@partial(jit, fastmath={"contract"})
def correlate(values: np.ndarray, weights: np.ndarray, first: int, repeat: bool) -> np.ndarray:
    """Return ``sum(weights[j] * values[t + first + j])``; beyond the ends, repeat or take zeros."""
    out = np.zeros_like(values)
    for t in range(len(values)):
        for j in range(len(weights)):
            at = t + first + j
            if weights[j] and (repeat or 0 <= at < len(values)):
                row, target, weight = values[min(max(at, 0), len(values) - 1)], out[t], weights[j]
                for d in range(len(row)):
                    target[d] += weight * row[d]
    return out
