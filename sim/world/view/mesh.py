"""Each chunk's visible faces, merged into rectangles.

Faces merge whatever their blocks are, since shading finds each pixel's block from its position.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.world.data import AIR, WATER
from demoreel.sim.world.jit import compiled
from demoreel.sim.world.state import CHUNK, HEIGHT, SIZE, Blocks, Cell

# A quad is its low and high corners, its face (twice the axis, plus 1 if it looks along it) and its
# density. A chunk's record is these, and the low and high corners of all its quads:
REVISION, FIRST, STOP, LOW, HIGH = 0, 1, 2, 3, 6
FACE, DENSITY = 6, 7
CLEAR, TRANSLUCENT, OPAQUE = range(3)

_MOST_QUADS = 2**18


class Mesh(NamedTuple):
    quads: NDArray[np.uint8]
    used: NDArray[np.int64]  # Of the quads.
    chunks: NDArray[np.int64]
    densities: NDArray[np.uint8]  # Room to work: a chunk with a border,
    mask: NDArray[np.uint8]  # and one layer's faces.


def new_mesh() -> Mesh:
    return Mesh(
        np.empty((_MOST_QUADS, 8), np.uint8),
        np.zeros(1, np.int64),
        np.zeros((SIZE // CHUNK, HEIGHT // CHUNK, SIZE // CHUNK, 9), np.int64),
        np.empty((CHUNK + 2,) * 3, np.uint8),
        np.empty((CHUNK, CHUNK), np.uint8),
    )


def forget(mesh: Mesh) -> None:
    mesh.used[0] = mesh.chunks[..., REVISION] = 0


def make_room(mesh: Mesh) -> None:
    """A chunk that is meshed again leaves its old quads behind."""
    if mesh.used[0] > _MOST_QUADS // 2:
        forget(mesh)


@compiled
def mesh_chunk(blocks: Blocks, mesh: Mesh, chunk: Cell, revision: int) -> None:
    record = mesh.chunks[chunk]
    origin = (chunk[0] * CHUNK, chunk[1] * CHUNK, chunk[2] * CHUNK)
    record[REVISION], record[FIRST] = revision, mesh.used[0]
    if _copy_densities(blocks, origin, mesh.densities):
        for face in range(6):
            for layer in range(CHUNK):
                if _mark_faces(mesh, face, layer):
                    _merge_faces(mesh, origin, face, layer)
    record[STOP] = mesh.used[0]
    for axis in range(3):
        record[LOW + axis], record[HIGH + axis] = SIZE, 0
        for quad in range(record[FIRST], record[STOP]):
            record[LOW + axis] = min(record[LOW + axis], mesh.quads[quad, axis])
            record[HIGH + axis] = max(record[HIGH + axis], mesh.quads[quad, 3 + axis])


@compiled
def _copy_densities(blocks: Blocks, origin: Cell, densities: NDArray[np.uint8]) -> bool:
    """Returns whether they differ. Beyond the world's sides and floor they repeat the edge."""
    least, most = OPAQUE, CLEAR
    for i in range(CHUNK + 2):
        for j in range(CHUNK + 2):
            x, y = min(max(origin[0] + i - 1, 0), SIZE - 1), max(origin[1] + j - 1, 0)
            for k in range(CHUNK + 2):
                block = (
                    blocks[x, y, min(max(origin[2] + k - 1, 0), SIZE - 1)] if y < HEIGHT else AIR
                )
                density = CLEAR if block == AIR else TRANSLUCENT if block == WATER else OPAQUE
                densities[i, j, k], least, most = density, min(least, density), max(most, density)
    return least != most


@compiled
def _placed(axis: int, layer: int, u: int, v: int) -> Cell:
    return (layer, u, v) if axis == 0 else (u, layer, v) if axis == 1 else (u, v, layer)


@compiled
def _mark_faces(mesh: Mesh, face: int, layer: int) -> bool:
    axis, way, found = face >> 1, 2 * (face & 1) - 1, False
    for u in range(CHUNK):
        for v in range(CHUNK):
            density = mesh.densities[_placed(axis, layer + 1, u + 1, v + 1)]
            shows = density > mesh.densities[_placed(axis, layer + 1 + way, u + 1, v + 1)]
            mesh.mask[u, v] = density if shows else CLEAR
            found |= shows
    return found


@compiled
def _merge_faces(mesh: Mesh, origin: Cell, face: int, layer: int) -> None:
    mask, plane = mesh.mask, layer + (face & 1)
    for u in range(CHUNK):
        for v in range(CHUNK):
            density = mask[u, v]
            if density and mesh.used[0] < len(mesh.quads):
                u_stop, v_stop = u + 1, v + 1
                while v_stop < CHUNK and mask[u, v_stop] == density:
                    v_stop += 1
                while u_stop < CHUNK and _claim(mask, u_stop, v, v_stop, density):
                    u_stop += 1
                _claim(mask, u, v, v_stop, density)
                low, high = (
                    _placed(face >> 1, plane, u, v),
                    _placed(face >> 1, plane, u_stop, v_stop),
                )
                quad = mesh.quads[mesh.used[0]]
                for axis in range(3):
                    quad[axis], quad[3 + axis] = origin[axis] + low[axis], origin[axis] + high[axis]
                quad[FACE], quad[DENSITY] = face, density
                mesh.used[0] += 1


@compiled
def _claim(mask: NDArray[np.uint8], u: int, first: int, stop: int, density: int) -> bool:
    """Clear a run of faces, if they are all of that density."""
    for v in range(first, stop):
        if mask[u, v] != density:
            return False
    for v in range(first, stop):
        mask[u, v] = CLEAR
    return True
