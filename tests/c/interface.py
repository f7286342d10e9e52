"""The C interface through ctypes, with the types that its header declares."""

import ctypes
import os
import re
import struct
from pathlib import Path


class ComplexFloat(ctypes.Structure):
    """It is passed as a complex number is."""

    _fields_ = (("real", ctypes.c_float), ("imag", ctypes.c_float))


class ComplexDouble(ctypes.Structure):
    _fields_ = (("real", ctypes.c_double), ("imag", ctypes.c_double))


VALUES = {
    "bool": ctypes.c_bool,
    "char": ctypes.c_char,
    "int64_t": ctypes.c_int64,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "batchlas_complex_float": ComplexFloat,
    "batchlas_complex_double": ComplexDouble,
}
FORMATS = {"int32_t": "i", "float": "f", "double": "d", "batchlas_complex_float": "ff", "batchlas_complex_double": "dd"}

LIBRARY = ctypes.CDLL(os.environ["BATCHLAS_LIBRARY"])
LIBRARY.batchlas_last_error.restype = ctypes.c_char_p
HEADER = Path(os.environ["BATCHLAS_HEADER"]).read_text(encoding="utf-8")
PROTOTYPES = {
    name: {word: " ".join(kind) for *kind, word in map(str.split, parameters.split(","))}
    for name, parameters in re.findall(r"batchlas_status batchlas_(\w+)\((.*?)\);", HEADER, re.DOTALL)
}
"""The type of each parameter of each function."""
LETTERS = {}
"""Of each flag that a function has, by the function's name without its type."""
for remarks, name in re.findall(r"\n/\* (.*?) \*/\nbatchlas_status batchlas_s(\w+)", HEADER, re.DOTALL):
    LETTERS[name] = {flag: re.findall("'(.)'", rest) for flag, rest in re.findall(r"\* (\w+): (.*)", remarks)}


class StatusError(Exception):
    def __init__(self, status):
        super().__init__(LIBRARY.batchlas_last_error().decode())
        self.status = status


def check(status):
    if status != 0:
        raise StatusError(status)


def element_of(kind):
    return kind.removeprefix("const ").partition("*")[0]


class Queue:
    def __init__(self, device):
        self.handle = ctypes.c_void_p()
        check(LIBRARY.batchlas_queue_create(device.encode(), ctypes.byref(self.handle)))

    def close(self):
        check(LIBRARY.batchlas_queue_destroy(self.handle))

    def put(self, form, values):
        """The address of a copy on the device. `form` is that of one value for the module struct."""
        data = struct.pack(f"{len(values)}{form}", *values)
        memory = ctypes.c_void_p()
        check(LIBRARY.batchlas_allocate(self.handle, ctypes.c_size_t(len(data)), ctypes.byref(memory)))
        check(LIBRARY.batchlas_copy(self.handle, memory, data, ctypes.c_size_t(len(data))))
        return memory.value

    def get(self, form, address, count):
        data = ctypes.create_string_buffer(count * struct.calcsize(form))
        check(LIBRARY.batchlas_copy(self.handle, data, ctypes.c_void_p(address), ctypes.c_size_t(len(data))))
        return list(struct.unpack(f"{count}{form}", data))

    def call(self, name, *arguments):
        """With the arguments that follow the queue."""
        converted = []
        for kind, value in zip(list(PROTOTYPES[name].values())[1:], arguments, strict=True):
            if "complex" in kind and kind in VALUES:
                converted.append(VALUES[kind](value.real, value.imag))
            else:
                converted.append(VALUES.get(kind, ctypes.c_void_p)(value.encode() if kind == "char" else value))
        check(getattr(LIBRARY, f"batchlas_{name}")(self.handle, *converted))

    def make(self, name, *arguments):
        """Returns the handle that is the function's last argument."""
        handle = ctypes.c_void_p()
        self.call(name, *arguments, ctypes.addressof(handle))
        return handle.value
