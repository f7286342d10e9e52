"""Writes the bindings of the ops, and their typed Python functions, from the ops' public headers.

A header declares ``struct <Op>Options`` with one field a line, ``erased::<op>``, and a documented ``<op>`` whose
parameter types say which operands are vectors. Anything else stops the build with the header's name.
"""

import argparse
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

Flags = dict[str, dict[str, str]]

RANKS = {"matrix": 2, "vector": 1, "pivots": 1, "given_pivots": 1, "info": 0, "counts": 0}
HELD = {"sparse": 2, "dense_or_sparse": 2, "factors": 2}
"""The kinds that the library may hold in its own memory."""
RANKS |= HELD
BY_HAND = ("iluk_factorize",)
NUMBERS = {"bool": "bool", "int64_t": "int", "double": "float"}
CONVERSIONS = {"bool": "switch", "int64_t": "whole_number", "double": "real_number", "Number": "complex_number"}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str  # One of RANKS, NUMBERS, "Number", or the name of a flag's type.
    default: str | None = None  # As C++ spells it. None for an operand.
    comment: str = ""


@dataclass(frozen=True)
class Op:
    name: str
    comment: str
    options_type: str
    operands: list[Parameter]
    options: list[Parameter]

    @property
    def parameters(self) -> list[Parameter]:
        return self.operands + self.options


def find(pattern: str, text: str) -> re.Match[str]:
    if match := re.search(pattern, text, re.MULTILINE):
        return match
    raise ValueError(f"nothing matches {pattern!r} in {text[:80]!r}")


def read_flags(text: str) -> Flags:
    """The letter of each value of each flag type."""
    enums = re.findall(r"enum class (\w+) : char \{([^}]*)\}", text)
    return {name: dict(re.findall(r"(\w+) = '(\w)'", values)) for name, values in enums}


def kind_of(type_name: str, name: str, flags: Flags) -> str:
    if held := {"const CsrView<T>&": "sparse", "const A&": "dense_or_sparse"}.get(type_name):
        return held
    if "AnyIlu" in type_name:
        return "factors"
    if "Matrix" in type_name:
        return "matrix"
    if "Vector" in type_name:
        return "vector"
    if type_name == "Span<int32_t>" and name in ("info", "counts", "pivots"):
        return name
    if type_name == "Span<const int32_t>" and name == "pivots":
        return "given_pivots"
    if type_name in ("Number", *NUMBERS, *flags):
        return type_name
    raise ValueError(f"there is no Python form of '{type_name} {name}'")


def read_op(name: str, text: str, flags: Flags) -> Op:
    comment, signature, options_type = find(
        rf"((?:^///.*\n)+)(?:template .*\n)?(?:inline )?Event {name}\(Queue& queue,([^)]*?),\s*const (\w+)& options",
        text.rpartition("}  // namespace erased")[2],
    ).groups()
    operands = []
    for declaration in signature.split(","):
        type_name, operand = declaration.strip().rsplit(" ", 1)
        operands.append(Parameter(operand, kind_of(type_name, operand, flags)))
    options = []
    for line in find(rf"^struct {options_type} \{{\n((?:.*\n)*?)\}};", text)[1].splitlines():
        type_name, field, default, remark = find(r"^ +(\S+) (\w+)(?: = (.*?)|\{\});(?: +///< (.*))?$", line).groups("")
        kind = "vector" if remark.startswith("A vector") else kind_of(type_name, field, flags)
        options.append(Parameter(field, kind, default, remark))
    return Op(name, " ".join(comment.replace("///", " ").split()), options_type, operands, options)


def binding(op: Op) -> str:
    """The C++ that defines ``_core.<op>(site, operands..., options...)``. Its defaults are the compiled ones."""
    declarations, arguments, statements = ["const nb::tuple& site"], ['"site"_a'], []
    for parameter in op.parameters:
        name, default = parameter.name, f"{op.options_type}{{}}.{parameter.name}"
        if parameter.kind in RANKS:
            type_name, value, default = "nb::handle", f'call.{parameter.kind}("{name}", {name})', "nb::none()"
        elif parameter.kind == "Number":
            type_name, value, default = "std::complex<double>", name, f"{default}.value()"
        elif parameter.kind in NUMBERS:
            type_name, value = parameter.kind, name
        else:
            type_name, value, default = (
                "char",
                f"static_cast<{parameter.kind}>({name})",
                f"static_cast<char>({default})",
            )
        declarations.append(f"{type_name} {name}")
        arguments.append(f'"{name}"_a = {default}')
        target = f"const auto {name}_" if parameter.default is None else f"options.{name}"
        statements.append((parameter.kind in HELD, f"    {target} = {value};\n"))
    body = "".join(text for _, text in sorted(statements, key=lambda pair: pair[0]))
    operands = "".join(f"{operand.name}_, " for operand in op.operands)
    return f"""\
  module.def("{op.name}", []({", ".join(declarations)}) {{
    Call call("{op.name}", site);
    {op.options_type} options;
{body}    return call.run(erased::{op.name}, erased::{op.name}_buffer_size, {operands}options);
  }}, {", ".join(arguments)});
"""


def declaration_of(parameter: Parameter, flags: Flags) -> str:
    name, kind, default = parameter.name, parameter.kind, parameter.default
    if default is None:
        return f"{name}: Array"
    if kind in RANKS:
        return f"{name}: Array | None = None"
    if kind == "Number":
        return f"{name}: complex = {default or 0}"
    if kind in NUMBERS:
        return f"{name}: {NUMBERS[kind]} = {default.capitalize()}"
    return f"{name}: str = {flags[kind][default.removeprefix(kind + '::')]!r}"


def docstring(op: Op, flags: Flags) -> str:
    lines = [*textwrap.wrap(op.comment, 110), ""]
    for option in op.options:
        choices = ", ".join(f"{letter!r} or {word!r}" for word, letter in flags.get(option.kind, {}).items())
        if text := f"{choices} {option.comment}".strip():
            lines.append(f"{option.name}: {text}")
    return textwrap.indent("\n".join(lines), "    ").strip()


def function(op: Op, flags: Flags) -> str:
    declarations = [declaration_of(parameter, flags) for parameter in op.parameters]
    declarations.insert(len(op.operands), "*")
    arrays, options = [], []
    for parameter in op.parameters:
        name, kind = parameter.name, parameter.kind
        if kind in RANKS:
            arrays.append(f"{name!r}: ({name}, {RANKS[kind]})")
        elif kind in flags:
            options.append(f"{name!r}: letter({op.name!r}, {name!r}, {name}, {flags[kind]})")
        else:
            options.append(f"{name!r}: {CONVERSIONS[kind]}({op.name!r}, {name!r}, {name})")
    result = "Array" if any(option.kind == "info" for option in op.options) else "Array | None"
    return f'''

def {op.name}({", ".join(declarations).removesuffix(", *")}) -> {result}:
    r"""{docstring(op, flags)}
    """
    return in_place({op.name!r}, {{{", ".join(arrays)}}}, {{{", ".join(options)}}})
'''


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--headers", type=Path, required=True, help="include/batchlas")
    parser.add_argument("--cpp", type=Path, required=True)
    parser.add_argument("--python", type=Path, required=True)
    parser.add_argument("ops", nargs="+")
    arguments = parser.parse_args()
    headers = {name: arguments.headers / "ops" / f"{name}.hh" for name in arguments.ops if name not in BY_HAND}
    # An op may use a flag type from another op's header.
    texts = {
        header: header.read_text(encoding="utf-8") for header in (arguments.headers / "flags.hh", *headers.values())
    }
    flags = read_flags("".join(texts.values()))
    ops = []
    for name, header in headers.items():
        try:
            ops.append(read_op(name, texts[header], flags))
        except ValueError as error:
            raise SystemExit(f"{header}: cannot bind it to Python: {error}") from None
    cpp = f"""\
// Generated by the build from the ops' headers.
#include <nanobind/stl/complex.h>

#include "batchlas/ops.hh"
#include "call.hh"

void batchlas::python::bind_ops(nb::module_& module) {{
  using namespace nb::literals;
{"".join(map(binding, ops))}}}
"""
    python = f'''\
"""Generated by the build from the ops' headers."""

from ._calls._arguments import complex_number, letter, real_number, switch, whole_number
from ._calls._csr import iluk_factorize
from ._frameworks import Array
from ._calls._in_place import in_place

__all__ = {arguments.ops}
{"".join(function(op, flags) for op in ops)}'''
    arguments.cpp.write_text(cpp, encoding="utf-8")
    arguments.python.write_text(python, encoding="utf-8")


if __name__ == "__main__":
    main()
