"""DLPack's structures in ctypes, and a producer whose every field can be set."""

import ctypes

import numpy as np

Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class View(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Legacy(ctypes.Structure):
    name = b"dltensor"
    _fields_ = (("view", View), ("context", ctypes.c_void_p), ("deleter", Deleter))


class Versioned(ctypes.Structure):
    name = b"dltensor_versioned"
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", Deleter),
        ("flags", ctypes.c_uint64),
        ("view", View),
    )


new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def int64s(*values):
    return (ctypes.c_int64 * len(values))(*values)


def opened(capsule, form):
    managed = form.from_address(capsule_pointer(capsule, form.name))
    managed.capsule = capsule
    return managed


class Producer:
    """Offers one capsule of the int32s 0 to 5 as a 2 by 3 matrix, and counts its deletions."""

    # A failed test's traceback may drop a tensor after the producer that its deleter needs.
    alive = []  # noqa: RUF012

    def __init__(self, form=Versioned, **fields):
        self.alive.append(self)
        self.memory = np.arange(6, dtype=np.int32)
        self.deletions = 0
        defaults = {"data": self.memory.ctypes.data, "device_type": 1, "ndim": 2}
        defaults |= {"code": 0, "bits": 32, "lanes": 1, "shape": int64s(2, 3)}
        self.managed = form(view=View(**defaults | fields), deleter=Deleter(self.delete))
        self.managed.major = 1
        self.capsule = new_capsule(ctypes.addressof(self.managed), form.name, None)

    def delete(self, _):
        self.deletions += 1

    def __dlpack__(self, **keywords):
        if keywords and isinstance(self.managed, Legacy):
            raise TypeError("unexpected keyword")
        self.keywords = keywords
        return self.capsule

    def __dlpack_device__(self):
        return 1, 0
