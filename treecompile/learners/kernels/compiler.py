"""Compile the entries of one file of kernels to an object file that needs only the C library.

    python -m treecompile.learners.kernels.compiler MODULE DIGEST

numba turns each function into LLVM's language. They are linked, optimised and assembled here, once, where
numba would do all that again for each caller. Nothing permits fast arithmetic, so no multiplication is fused
with an addition, and every processor rounds alike.
"""

import gc
import sys
from collections.abc import Callable
from importlib import import_module
from types import NoneType
from typing import Any, get_origin

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.core.codegen import CPUCodeLibrary
from numba.core.cpu import CPUContext
from numba.extending import intrinsic, overload

from treecompile.learners.kernels import loading, runtime
from treecompile.learners.kernels.calling import array_type, members, signature

_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_NUMBERS = {int: numba.int64, float: numba.float64, bool: numba.boolean, NoneType: numba.none}
_NUMBAS_OWN = ("numba", "NRT_", "Py", "_Py")  # how the names start that only a process with numba has
# What numba has in C. An array's owner is a count of references, and at byte 24 the address of the items,
# which here follow it. Only contiguous arrays can be reshaped, so that needs no more than new strides.
_SUPPORT = """
declare ptr @malloc(i64)
declare void @free(ptr)

define ptr @NRT_MemInfo_alloc_aligned(i64 %size, i32 %alignment) {
  %whole = add i64 %size, 48
  %owner = call ptr @malloc(i64 %whole)
  %failed = icmp eq ptr %owner, null
  br i1 %failed, label %done, label %fill
fill:
  store i64 1, ptr %owner
  %address = getelementptr i8, ptr %owner, i64 24
  %items = getelementptr i8, ptr %owner, i64 48
  store ptr %items, ptr %address
  br label %done
done:
  ret ptr %owner
}

define void @NRT_MemInfo_call_dtor(ptr %owner) {
  call void @free(ptr %owner)
  ret void
}

define i32 @numba_attempt_nocopy_reshape(i64, ptr, ptr, i64 %axes, ptr %shape, ptr %strides, i64 %item, i32) {
start:
  br label %next
next:
  %left = phi i64 [%axes, %start], [%axis, %next]
  %stride = phi i64 [%item, %start], [%wider, %next]
  %axis = sub i64 %left, 1
  %stride_at = getelementptr i64, ptr %strides, i64 %axis
  store i64 %stride, ptr %stride_at
  %length_at = getelementptr i64, ptr %shape, i64 %axis
  %length = load i64, ptr %length_at
  %wider = mul i64 %stride, %length
  %more = icmp sgt i64 %axis, 0
  br i1 %more, label %next, label %done
done:
  ret i32 1
}
"""


def object_file(module: str) -> bytes:
    import_module(module)
    parts = _collect_parts()
    for called, (source, allocates) in runtime.KERNELS.items():
        _teach(called, source, allocates)
    load_double, prefetch = intrinsic(_load_double), intrinsic(_prefetch)
    _teach(runtime.prefetch, lambda array: prefetch(array), False)
    _teach(runtime.double_at, lambda address: load_double(address), False)
    entries = [source for source in runtime.ENTRIES if source.__module__ == module]
    exports = {_translate(source): loading.ENTRY_PREFIX + source.__name__ for source in entries}

    machine, whole = loading.target_machine(), llvm.parse_assembly(_SUPPORT)
    for part in parts:
        whole.link_in(part)
    _export_only(whole, exports | {loading.RELEASE: loading.RELEASE})
    _optimise(whole, machine)
    missing = [part.name for part in whole.functions if part.is_declaration]
    if missing := [name for name in missing if name.startswith(_NUMBAS_OWN)]:
        raise SystemExit(f"A kernel uses what only numba's own process has: {', '.join(missing)}.")
    return bytes(machine.emit_object(whole))


def _collect_parts() -> list[Any]:
    """Stop numba at each function's LLVM module. Gives the list that these will join."""
    parts = []

    def finalize(library: Any) -> None:
        library._finalized = True
        parts.append(library._final_module)

    def get_executable(_context: object, library: Any, *_: object) -> object:
        library._ensure_finalized()
        return object().__sizeof__  # it only serves as a key, but must be a built-in

    CPUCodeLibrary.finalize, CPUContext.get_executable = finalize, get_executable
    return parts


def _teach(called: Callable[..., Any], source: Callable[..., Any], allocates: bool) -> None:
    overload(called, jit_options=_OPTIONS | {"_nrt": allocates}, strict=False)(lambda *_, **__: source)


def _load_double(_context: object, _address: object) -> tuple[object, object]:
    def generate(context: Any, builder: Any, _signature: object, arguments: Any) -> Any:
        pointer = context.get_value_type(numba.types.CPointer(numba.float64))
        return builder.load(builder.inttoptr(arguments[0], pointer))

    return numba.float64(numba.int64), generate


def _prefetch(_context: object, array: Any) -> tuple[object, object]:
    def generate(context: Any, builder: Any, _signature: object, arguments: Any) -> None:
        address, number = context.make_array(array)(context, builder, arguments[0]).data, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        hints = number(0), number(3), number(1)  # to read, to keep in every cache, and not to execute
        builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *hints])

    return numba.void(array), generate


def _translate(source: Callable[..., Any]) -> str:
    """Gives the name that numba made up for it."""
    arguments, result = signature(source)
    types = _numba_type(result)(*map(_numba_type, arguments))
    return str(numba.njit(types, **_OPTIONS)(source).overloads[types.args].fndesc.mangled_name)


def _numba_type(annotation: Any) -> Any:
    if array := array_type(annotation):
        return numba.types.Array(numba.from_dtype(array.dtype), array.dimensions, "C")
    if annotation in _NUMBERS:
        return _NUMBERS[annotation]
    is_plain = get_origin(annotation) is tuple
    if not (is_plain or hasattr(annotation, "_fields")):
        raise SystemExit(f"An entry takes numbers, annotated arrays and tuples of them, not {annotation}.")
    inside = [_numba_type(member) for member in members(annotation)]
    return numba.types.BaseTuple.from_types(inside, None if is_plain else annotation)


def _export_only(whole: Any, exports: dict[str, str]) -> None:
    for value in (*whole.functions, *whole.global_variables):
        if value.name.startswith("numba.dynamic.globals"):
            raise SystemExit("A kernel uses a constant that would stay behind in the compiler's memory.")
        if value.name in exports:
            value.name = exports[value.name]
        elif not value.is_declaration:
            value.linkage = "internal"


def _optimise(whole: Any, machine: Any) -> None:
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes = builder.getModulePassManager()
    passes.add_refprune_pass()
    passes.run(whole, builder)


if __name__ == "__main__":
    gc.disable()
    module, digest = sys.argv[1:]
    code = object_file(module)
    if loading.source_digest() != digest:
        raise SystemExit("The kernels' source has changed since it was imported. Start Python again.")
    # The digest sets the code apart from whatever else Python prints, as a `sitecustomize` may.
    sys.stdout.buffer.write(digest.encode() + code + digest.encode())
