"""Anderson acceleration of a fixed-point iteration."""

import numpy as np

from mlbench.arrays import Array


class Anderson:
    """Extrapolates a non-expansive map x -> x + step(x) from its last `memory` steps."""

    def __init__(self, like: Array, memory: int = 5) -> None:
        self._steps, self._images = np.empty((2, memory, like.size), like.dtype)
        self._gram = np.empty((memory, memory))
        self._count = 0

    def forget(self) -> None:
        """Drop the history; call this when the map changes."""
        self._count = 0

    def advance(self, x: Array, step: Array) -> Array:
        """The next x: the mix of recent images x + step whose mixed step is shortest.

        If the last mix lengthened the step, it is undone, and the plain image before it is returned.
        """
        memory, step = len(self._gram), step.ravel()
        last, slot = (self._count - 1) % memory, self._count % memory
        if self._count > 1 and step @ step > self._gram[last, last]:
            self.forget()
            return self._images[last].reshape(x.shape).copy()
        self._count += 1
        kept = min(self._count, memory)
        self._steps[slot] = step
        np.add(x.ravel(), step, out=self._images[slot])
        self._gram[slot, :kept] = self._gram[:kept, slot] = self._steps[:kept] @ step
        gram, precision = self._gram[:kept, :kept], np.finfo(x.dtype)
        ridge = 100 * precision.eps * gram.diagonal() + precision.tiny
        weights = np.linalg.solve(gram + np.diag(ridge), np.ones(kept))
        return ((weights / weights.sum()).astype(x.dtype) @ self._images[:kept]).reshape(x.shape)
