"""Slow and plain statements of the conventions. They share no code with the library."""

import numpy as np

LENSES = {
    "equidistant": (lambda t: t, lambda r: r),
    "equisolid": (lambda t: 2 * np.sin(t / 2), lambda r: 2 * np.arcsin(r / 2)),
    "stereographic": (lambda t: 2 * np.tan(t / 2), lambda r: 2 * np.arctan(r / 2)),
    "orthographic": (np.sin, np.arcsin),
}


def grid(width, height):
    return np.meshgrid((2 * np.arange(width) + 1) / width - 1, 1 - (2 * np.arange(height) + 1) / height)


def normalised(*parts):
    vectors = np.stack(np.broadcast_arrays(*parts), axis=-1)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def erp_directions(width, height):
    a, b = grid(width, height)
    lon, lat = np.pi * a, np.pi * b / 2
    return normalised(np.cos(lat) * np.sin(lon), np.cos(lat) * np.cos(lon), np.sin(lat))


def perspective_directions(width, height, fov):
    a, b = grid(width, height)
    half = np.tan(np.radians(fov) / 2)
    return normalised(a * half, 1, b * height / width * half)


def fisheye_directions(size, fov, lens):
    a, b = grid(size, size)
    r, (g, inverse) = np.hypot(a, b), LENSES[lens]
    t = inverse(np.minimum(r, 1) * g(np.radians(fov) / 2))
    return normalised(np.sin(t) * a / r, np.cos(t), np.sin(t) * b / r)


def cube_directions(size):
    a, b = grid(size, size)
    faces = {"F": (a, 1, b), "R": (1, -a, b), "B": (-a, -1, b), "L": (-1, a, b), "U": (a, -b, 1), "D": (a, b, -1)}
    return {name: normalised(*parts) for name, parts in faces.items()}


def turn(yaw, pitch, roll):
    """Rz(-yaw) Rx(pitch) Ry(roll), by Rodrigues' formula."""

    def about(axis, degrees):
        k, angle = np.cross(np.eye(3), np.eye(3)[axis]), np.radians(degrees)
        return np.eye(3) + np.sin(angle) * k + (1 - np.cos(angle)) * k @ k

    return about(2, -yaw) @ about(0, pitch) @ about(1, roll)


def direction_colours(directions):
    """Directions as colours within 10 to 90% of the range."""
    return (0.5 + 0.4 * directions).astype(np.float32)


def padded(image, margin):
    """An ERP (H, W, ...) wrapped in longitude, with mirrored rows from half a turn away beyond each pole."""
    opposite = np.roll(image, image.shape[1] // 2, axis=1)[::-1]
    tall = np.concatenate([opposite[-margin:], image, opposite[:margin]])
    return np.concatenate([tall[:, -margin:], tall, tall[:, :margin]], axis=1)


def face_neighbours(faces):
    """For a mesh's faces (F, 3): the face across the edge from each corner to the next."""
    owner = {(face[k], face[(k + 1) % 3]): index for index, face in enumerate(faces.tolist()) for k in range(3)}
    return np.array([[owner[face[(k + 1) % 3], face[k]] for k in range(3)] for face in faces.tolist()])
