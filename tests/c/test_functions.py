"""Every function of the C interface, on each device."""

import ctypes
import itertools
import random
import struct
import unittest

from interface import FORMATS, LETTERS, LIBRARY, PROTOTYPES, Queue, StatusError, element_of

INVALID_ARGUMENT, OUT_OF_MEMORY = 1, 3
LD, STRIDE, BATCH = 8, 64, 3
NUMBERS = {"alpha": 2, "beta": 0.5, "cfrom": 2, "cto": 3, "power": 2, "high": 100, "nrhs": 2, "kd": 2, "sign": -1}
NUMBERS |= {"length": 1}


def devices():
    for name in ("cpu", "emulator", "gpu"):
        try:
            Queue(name).close()
        except StatusError:
            print(f"skipped: this machine and build have no {name}")
        else:
            yield name


def entries(name, parts):
    """Each item is a positive definite matrix at the leading dimension, and a fit vector at an increment of 1 or 2."""
    rng = random.Random(name)
    return [
        (9 + index % 7 if index % STRIDE % (LD + 1) == 0 else rng.random()) if part == 0 else 0
        for index in range(STRIDE * BATCH)
        for part in range(parts)
    ]


class OnDevice(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        self.queue = Queue(self.device)
        self.addCleanup(self.queue.close)

    def sparse(self, letter, rows, cols):
        """Diagonal items, which share their pattern."""
        form, count = FORMATS[element_of(PROTOTYPES[f"{letter}csr_create"]["values"])], min(rows, cols)
        values = [x for index in range(count * BATCH) for x in (index + 1, 0)[: len(form)]]
        offsets = self.queue.put("i", [min(row, count) for row in range(rows + 1)])
        arrays = self.queue.put(form[0], values), count, offsets, 0, self.queue.put("i", range(count)), 0
        handle = self.queue.make(f"{letter}csr_create", rows, cols, count, *arrays, BATCH)
        self.addCleanup(LIBRARY.batchlas_csr_destroy, ctypes.c_void_p(handle))
        return handle

    def factors(self, letter, n):
        handle = self.queue.make(f"{letter}iluk_factorize", self.sparse(letter, n, n), 0, 0, 10, None, None)
        self.addCleanup(LIBRARY.batchlas_ilu_destroy, ctypes.c_void_p(handle))
        return handle

    def results(self, name, given):
        """The entries of all arrays after a call on general operands, with the sizes and flags that are given."""
        values, arrays = [], []
        for word, kind in list(PROTOTYPES[name].items())[1:]:
            if kind == "batchlas_csr":
                shape = (given["m"], given["k"]) if "spmm" in name else (given["n"],) * 2
                values.append(self.sparse(name[0], *shape[:: 1 if given.get("transA", "N") == "N" else -1]))
            elif kind == "batchlas_ilu":
                values.append(self.factors(name[0], given["n"]))
            elif "*" in kind:
                form = FORMATS[element_of(kind)]
                held = [given["n"]] * STRIDE * BATCH if form == "i" else entries(word, len(form))
                address, step = self.queue.put(form[0], held), STRIDE * struct.calcsize(form)
                arrays.append((form[0], address, len(held)))
                listed = kind.endswith("const*")
                values.append(self.queue.put("P", range(address, address + step * BATCH, step)) if listed else address)
            else:
                steps = {"ld": LD, "st": STRIDE, "in": 2, "ba": BATCH}
                values.append(given.get(word, NUMBERS.get(word, steps.get(word[:2], 0))))
        self.queue.call(name, *values)
        return [entry for array in arrays for entry in self.queue.get(*array)]

    def test_the_shapes_hold_for_every_flag_and_pointers_give_what_strides_do(self):
        for name in PROTOTYPES:
            op = name[1:].removesuffix("_csr")
            if op not in LETTERS or op in ("csr_create", "iluk_factorize"):
                continue
            flags, taken = LETTERS[op], 0
            choices = list(itertools.product(*flags.values(), [(4, 4)] if op == "cond" else [(5, 4), (4, 5)]))
            random.Random(name).shuffle(choices)
            for *letters, (m, n) in choices:
                given = {"m": m, "n": n, "k": 1 if op == "ortho" else 3, **dict(zip(flags, letters, strict=True))}
                try:
                    strided = self.results(name, given)
                except StatusError as error:
                    # Some flags, and some shapes, are not for this op. No shape may disagree with another.
                    self.assertEqual(error.status, INVALID_ARGUMENT, error)
                    self.assertNotRegex(str(error), r"must be \d+x|entries, but needs|null|share memory|overlap")
                    continue
                if f"{name}_pointers" in PROTOTYPES:
                    # Another layout may take another order of sums.
                    slack = 1e-4 if name[0] in "sc" else 1e-12
                    pairs = zip(self.results(f"{name}_pointers", given), strided, strict=True)
                    apart = [(x, y) for x, y in pairs if repr(x) != repr(y) and not abs(x - y) <= slack * (1 + abs(y))]
                    self.assertEqual(apart, [], (name, given))
                taken += 1
                if taken == (24 if name[0] == "d" and self.device == "cpu" else 1):
                    break
            self.assertGreater(taken, 0, name)

    def test_a_complex_product_takes_its_scalars_by_value(self):
        for letter, form in ("cf", "zd"):
            a, b, c = (self.queue.put(form, values) for values in ([1, 2, 3, 4], [5, 6, 7, 8], [1, 1]))
            self.queue.call(f"{letter}gemm", "c", "N", 1, 1, 2, 2j, a, 2, 0, b, 2, 0, 3 - 1j, c, 1, 0, 1)
            wanted = 2j * ((1 - 2j) * (5 + 6j) + (3 - 4j) * (7 + 8j)) + (3 - 1j) * (1 + 1j)
            self.assertEqual(self.queue.get(form, c, 2), [wanted.real, wanted.imag])

    def test_listed_items_lie_anywhere_and_fail_alone(self):
        count = 700 if self.device == "emulator" else 70_000
        a = self.queue.put("d", [x for k in range(count) for x in (0, k, -7, 2, 0, -7)])
        b = self.queue.put("d", [x for k in range(count) for x in (2, k * k)])
        places = random.Random(0).sample(range(count), count)
        lists = (self.queue.put("P", [base + step * k for k in places]) for base, step in ((a, 48), (b, 16)))
        info, pivots = self.queue.put("i", [-9] * count), self.queue.put("i", [0] * 2 * count)
        self.queue.call("dgesv_pointers", 2, 1, next(lists), 3, pivots, next(lists), 2, info, count)
        self.assertEqual(self.queue.get("i", info, count), [int(k == 0) for k in places])
        self.assertEqual(self.queue.get("i", pivots, 2 * count)[::2], [1 if k == 0 else 2 for k in places])
        solutions = self.queue.get("d", b, 2 * count)
        self.assertEqual([round(x, 6) for x in solutions[2:]], [x for k in range(1, count) for x in (k, 1)])
        self.assertEqual(set(self.queue.get("d", a, 6 * count)[2::3]), {-7})

    def test_a_bad_argument_is_a_status_and_a_message(self):
        a = self.queue.put("d", [4.0] * 9)
        for name, arguments, message in [
            ("dpotrf", ("X", 3, a, 3, 9, None, 1), "potrf: uplo is 'X'; the letters are 'L' for Lower"),
            ("dpotrf", ("L", -3, a, 3, 9, None, 1), "potrf: n is -3"),
            ("dpotrf", ("L", 3, a, 3, 9, None, -1), "potrf: batch is -1"),
            ("dpotrf", ("L", 3, a, 2, 9, None, 1), "ld 2"),
            ("dpotrf", ("L", 3, a, 3, 0, None, 2), "overlap"),
            ("dpotrf", ("L", 3, a, 2**62, 2**62, None, 2), "overflows"),
            ("dpotrf", ("L", 3, None, 3, 9, None, 1), "potrf: a is a null pointer"),
            ("dpotrf_pointers", ("L", 3, self.queue.put("P", [a]), 2, None, 1), "ld 2"),
            ("dpotrf_pointers", ("L", 2**40, self.queue.put("P", [a]), 2**40, None, 1), "overflows"),
            ("dgetrf", (3, 3, a, 3, 9, None, None, 1), "pivots"),
            ("dsyev", ("A", "L", 3, a, 3, 9, a, 3, None, 1), "jobz"),
            ("dspmm", ("N", "N", 3, 3, 3, 1, None, a, 3, 9, 0, a, 3, 9, 1), "spmm: a is a null pointer"),
            ("sspmm", ("N", "N", 3, 3, 3, 1, self.sparse("d", 3, 3), a, 3, 9, 0, a, 3, 9, BATCH), "type"),
        ]:
            with self.assertRaisesRegex(StatusError, message) as caught:
                self.queue.call(name, *arguments)
            self.assertEqual(caught.exception.status, INVALID_ARGUMENT)
        with self.assertRaisesRegex(StatusError, "column"):
            self.queue.make(
                "dcsr_create", 1, 1, 1, a, 0, self.queue.put("i", [0, 1]), 0, self.queue.put("i", [5]), 0, 1
            )
        self.assertEqual(self.queue.get("d", a, 9), [4] * 9)

    def test_memory_from_the_host_or_a_null_item_is_refused(self):
        pointers = (ctypes.c_void_p * 2)(self.queue.put("d", [4.0]), None)
        with self.assertRaisesRegex(StatusError, r"a\[1\] is a null" if self.device == "cpu" else "cannot reach"):
            self.queue.call("dpotrf_pointers", "L", 1, ctypes.addressof(pointers), 1, None, 2)

    def test_misuse_of_the_queue_is_a_status(self):
        memory, handle = ctypes.c_void_p(), self.queue.handle
        self.assertEqual(LIBRARY.batchlas_allocate(handle, ctypes.c_size_t(2**60), ctypes.byref(memory)), OUT_OF_MEMORY)
        memory = ctypes.c_void_p(self.queue.put("i", [1]))
        self.assertEqual([LIBRARY.batchlas_free(handle, memory) for _ in range(2)], [0, INVALID_ARGUMENT])
        self.assertEqual(LIBRARY.batchlas_queue_wait(None), INVALID_ARGUMENT)
        with self.assertRaisesRegex(StatusError, "there is no 'tpu'"):
            Queue("tpu")

    def test_empty_calls_need_no_memory(self):
        self.queue.call("dsyev", "V", "L", 0, None, 1, 0, None, 0, None, 5)
        self.queue.call("dpotrf", "L", 3, None, 3, 9, None, 0)
        self.queue.call("dpotrf_pointers", "L", 3, None, 3, None, 0)
        info = self.queue.put("i", [-9] * 2)
        self.queue.call("dpotrf_pointers", "L", 0, None, 1, info, 2)
        self.assertEqual(self.queue.get("i", info, 2), [0, 0])


def load_tests(loader, *_):
    classes = (type(name, (OnDevice,), {"device": name}) for name in devices())
    return unittest.TestSuite(map(loader.loadTestsFromTestCase, classes))


if __name__ == "__main__":
    unittest.main()
