"""Numba's compiler, arranged so that a kernel is optimised and turned into machine code once.

Left alone, Numba does both for every function that a kernel calls, and again in each caller.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from fastcliff.jit.rewriting import Code

# LLVM would look back only 100 instructions for an earlier load, and so read wide rows twice.
llvm.set_option("fastcliff", "--memdep-block-scan-limit=2000")


class PartLibrary(codegen.JITCodeLibrary):
    """One function as it was lowered, and the libraries of all that it calls."""

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout

    def add_linking_library(self, library: Any) -> None:
        if library not in self._linking_libraries:
            super().add_linking_library(library)

    def finalize(self) -> None:
        self._finalized = True

    @property
    def with_callees(self) -> list[Any]:
        return [self, *self._linking_libraries]


class KernelLibrary(codegen.JITCodeLibrary):
    _optimize_functions = PartLibrary._optimize_functions

    def _optimize_final_module(self) -> None:
        """Callees become private, so that LLVM may fit them to this kernel.

        They are renamed too, or the loader would give them to any later function that calls one.
        Numba's runtime stays as it is, since needless reference counts are found by their names.
        """
        self._drop_reference_counts()
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr and function.name.startswith("_Z"):
                function.linkage, function.name = "internal", f"{function.name}.private"
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)

    def _drop_reference_counts(self) -> None:
        """A kernel that neither makes nor adopts an array has nothing to count.

        Numba keeps the calls wherever an exception may pass, as it may in all users' code.
        """
        module = self._final_module
        runtime = {f.name for f in module.functions if f.name.startswith("NRT_")}
        if runtime and runtime <= {"NRT_incref", "NRT_decref"}:
            bodies = (
                f"define void @{name}(i8* %0) alwaysinline {{ ret void }}" for name in runtime
            )
            empty = llvm.parse_assembly("\n".join(bodies))
            empty.triple, empty.data_layout = module.triple, module.data_layout
            module.link_in(empty)
            for name in runtime:
                module.get_function(name).linkage = "internal"


class KernelCompiler(compiler.Compiler):
    """The `pipeline_class` of kernels."""

    def define_pipelines(self) -> list[Any]:
        self.state.library = KernelLibrary(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()
        return super().define_pipelines()


def read(typing_context: Any, function: Any) -> Code:
    return Code(function, "numba.cuda.core" if is_gpu(typing_context) else "numba.core")


def is_gpu(typing_context: Any) -> bool:
    return typing_context is not cpu_target.typing_context


@global_compiler_lock
def lower(typing_context: Any, code: Code, arguments: tuple[Any, ...], **options: bool) -> Any:
    """Compile IR for the target that is being typed. `options` are some of Numba's flags."""
    body = code.finished()
    if is_gpu(typing_context):
        from fastcliff.jit.cuda import lower_for_gpu

        return lower_for_gpu(body, arguments, options["forceinline"])
    flags, context = compiler.Flags(), cpu_target.target_context
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"
    for name, value in options.items():
        setattr(flags, name, value)
    library = PartLibrary(context.codegen(), body.func_id.func_qualname)
    pipeline = compiler.Compiler(typing_context, context, library, arguments, None, flags, {})
    return pipeline.compile_ir(body)
