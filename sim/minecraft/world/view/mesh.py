"""Each chunk's visible faces, merged into rectangles.

Faces merge whatever their blocks are, since shading finds each pixel's block from its position.
A row of cells is worked on at once, as the bits of an integer.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.world.data import AIR, WATER
from demoreel.sim.minecraft.world.jit import kernel
from demoreel.sim.minecraft.world.state import CHUNK, HEIGHT, SIZE, Blocks, Cell
from demoreel.sim.minecraft.world.view.lanes import LANES, bits_of, load, lowest_bit

# A quad is its low and high corners, its face (twice the axis, plus 1 if it looks along it) and its
# layer. A chunk's record is these, and the low and high corners of all its quads:
REVISION, FIRST, STOP, LOW, HIGH = 0, 1, 2, 3, 6
FACE, LAYER = 6, 7
OPAQUE, TRANSLUCENT = range(2)

_MOST_QUADS = 2**18
_ROW = 2**CHUNK - 1


class Mesh(NamedTuple):
    quads: NDArray[np.uint8]  # By field, then quad.
    used: NDArray[np.int64]  # Of the quads.
    chunks: NDArray[np.int64]
    # Room to work. By layer, x and y, with a border: the cells that it or a denser one fills.
    filled: NDArray[np.int64]
    faces: NDArray[np.int64]  # Those that look one way, by plane and row.


def new_mesh() -> Mesh:
    return Mesh(
        np.zeros((8, _MOST_QUADS + 8 * LANES), np.uint8),
        np.zeros(1, np.int64),
        np.zeros((SIZE // CHUNK, HEIGHT // CHUNK, SIZE // CHUNK, 9), np.int64),
        np.empty((2, CHUNK + 2, CHUNK + 2), np.int64),
        np.zeros((CHUNK, CHUNK), np.int64),
    )


def forget(mesh: Mesh) -> None:
    mesh.used[0] = mesh.chunks[..., REVISION] = 0


def make_room(mesh: Mesh) -> None:
    """Clear the mesh once it is half full, since remeshing a chunk leaves its old quads."""
    if mesh.used[0] > _MOST_QUADS // 2:
        forget(mesh)


@kernel
def mesh_chunk(blocks: Blocks, mesh: Mesh, chunk: Cell, revision: int) -> None:
    record = mesh.chunks[chunk]
    origin = (chunk[0] * CHUNK, chunk[1] * CHUNK, chunk[2] * CHUNK)
    record[REVISION], record[FIRST] = revision, mesh.used[0]
    _find_filled(blocks, origin, mesh.filled)
    for layer in range(2):
        for face in range(6):
            if _find_faces(mesh, layer, face):
                _merge_faces(mesh, origin, layer, face)
    record[STOP] = mesh.used[0]
    for axis in range(3):
        low, high = SIZE, 0
        for quad in range(record[FIRST], record[STOP]):
            low, high = min(low, mesh.quads[axis, quad]), max(high, mesh.quads[3 + axis, quad])
        record[LOW + axis], record[HIGH + axis] = low, high


@kernel
def _find_filled(blocks: Blocks, origin: Cell, filled: NDArray[np.int64]) -> None:
    """Beyond the world's sides and floor, the edge repeats."""
    z = origin[2]
    for i in range(CHUNK + 2):
        for j in range(CHUNK + 2):
            x, y = min(max(origin[0] + i - 1, 0), SIZE - 1), max(origin[1] + j - 1, 0)
            airy, wet = -1, 0
            if y < HEIGHT:
                airy, wet = _cells_of(blocks, (x, y, z), AIR), _cells_of(blocks, (x, y, z), WATER)
            filled[OPAQUE, i, j], filled[TRANSLUCENT, i, j] = ~(airy | wet), ~airy


@kernel
def _cells_of(blocks: Blocks, first: Cell, block: int) -> int:
    x, y, z = first
    bits = int(blocks[x, y, max(z - 1, 0)] == block)
    for start in range(0, CHUNK, LANES):
        bits |= bits_of(load(blocks, (x, y, z + start)) == block) << start + 1
    return bits | int(blocks[x, y, min(z + CHUNK, SIZE - 1)] == block) << CHUNK + 1


@kernel
def _find_faces(mesh: Mesh, layer: int, face: int) -> bool:
    axis, way, found = face >> 1, 2 * (face & 1) - 1, 0
    for i in range(CHUNK):
        for j in range(CHUNK):
            own = mesh.filled[layer, i + 1, j + 1]
            own &= ~mesh.filled[OPAQUE, i + 1, j + 1] if layer == TRANSLUCENT else own
            hiding = mesh.filled[layer, i + 1 + way * (axis == 0), j + 1 + way * (axis == 1)]
            shown = own >> 1 & ~hiding >> 1 + way * (axis == 2) & _ROW
            found |= shown
            if axis < 2:
                mesh.faces[(i, j) if axis == 0 else (j, i)] = shown
            while axis == 2 and shown:
                mesh.faces[lowest_bit(shown), i] |= 1 << j
                shown &= shown - 1
    return found != 0


@kernel
def _merge_faces(mesh: Mesh, origin: Cell, layer: int, face: int) -> None:
    """Merge the faces into quads, and clear them from `mesh.faces`."""
    faces = mesh.faces
    for plane in range(CHUNK):
        for u in range(CHUNK):
            while faces[plane, u]:
                v, u_stop = lowest_bit(faces[plane, u]), u
                v_stop = v + lowest_bit(~(faces[plane, u] >> v))
                run = (1 << v_stop) - (1 << v)
                while u_stop < CHUNK and faces[plane, u_stop] & run == run:
                    faces[plane, u_stop] &= ~run
                    u_stop += 1
                low = _placed(face >> 1, plane + (face & 1), u, v)
                high = _placed(face >> 1, plane + (face & 1), u_stop, v_stop)
                _add(mesh, origin, low, high, layer, face)


@kernel
def _placed(axis: int, plane: int, u: int, v: int) -> Cell:
    return (plane, u, v) if axis == 0 else (u, plane, v) if axis == 1 else (u, v, plane)


@kernel
def _add(mesh: Mesh, origin: Cell, low: Cell, high: Cell, layer: int, face: int) -> None:
    quad = mesh.used[0]
    for axis in range(3):
        mesh.quads[axis, quad] = origin[axis] + low[axis]
        mesh.quads[3 + axis, quad] = origin[axis] + high[axis]
    mesh.quads[FACE, quad], mesh.quads[LAYER, quad] = face, layer
    mesh.used[0] = min(quad + 1, _MOST_QUADS)
